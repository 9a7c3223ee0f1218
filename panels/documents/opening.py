from panels.kit.opening import editor_command as editor_command
from panels.kit.opening import run_in_pane as run_in_pane
