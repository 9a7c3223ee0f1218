from factory.cli.options import bare_json_option, project_command, project_here
from layouts import interface


@project_command
@bare_json_option
def command() -> None:
    """Rebuild the interface's layout. No task is disturbed."""
    interface.reset(project_here())
