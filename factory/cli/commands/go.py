import click

from factory.cli.options import bare_json_option, completer, project_command, project_here
from layouts import interface
from layouts.pages import PAGES


@project_command
@click.argument("page", shell_complete=completer(lambda _: (page.name.lower() for page in PAGES)))
@click.argument("panel", required=False)
@bare_json_option
def command(page: str, panel: str | None) -> None:
    """Show a page of the open interface, by name or number.

    \b
      factory go workers
      factory go 1 inbox
    """
    interface.go(project_here(), page, panel and panel.lower())
