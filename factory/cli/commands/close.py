from factory.cli.options import bare_json_option, project_command, project_here
from layouts import interface


@project_command
@bare_json_option
def command() -> None:
    """Close the interface. The work goes on."""
    interface.close(project_here())
