from factory.cli.options import project_command, project_here
from layouts import interface


@project_command
def command() -> None:
    """Redraw every panel and restart dead ones, keeping the layout."""
    interface.refresh(project_here())
