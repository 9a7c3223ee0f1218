from factory.cli.options import project_command, project_here
from layouts import interface


@project_command
def command() -> None:
    """Rebuild the interface's layout. No task is disturbed."""
    interface.reset(project_here())
