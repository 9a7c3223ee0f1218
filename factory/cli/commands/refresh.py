from factory.cli.options import bare_json_option, project_command, project_here
from layouts import interface


@project_command
@bare_json_option
def command() -> None:
    """Redraw every panel and restart dead ones, keeping the layout."""
    interface.refresh(project_here())
