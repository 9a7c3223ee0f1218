from factory.cli.options import project_command, project_here
from layouts import interface


@project_command
def command() -> None:
    """Close the interface. The work goes on."""
    interface.close(project_here())
