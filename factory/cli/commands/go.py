import click

from factory.cli.options import bare_json_option, project_command, project_here
from layouts import interface
from layouts.pages import PAGES


def _complete_page(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    return [name for page in PAGES if (name := page.name.lower()).startswith(typed.lower())]


@project_command
@click.argument("page", shell_complete=_complete_page)
@click.argument("panel", required=False)
@bare_json_option
def command(page: str, panel: str | None) -> None:
    """Show a page of the open interface, by name or number.

    \b
      factory go workers
      factory go 1 inbox
    """
    interface.go(project_here(), page, panel and panel.lower())
