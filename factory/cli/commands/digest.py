import click

from factory.cli.options import client_here, json_option, project_command
from factory.cli.output import one_line, print_json
from factory.reports.digest import as_lines
from factory.views.digest import LISTED, digest


@project_command
@click.option(
    "--since",
    default="24h",
    show_default=True,
    metavar="WHEN",
    help="Such as 90m, 7d, 2027-01-31, today, or left: when you were last at the interface.",
)
@json_option
def command(since: str, as_json: bool) -> None:
    """Sum up what was done, the problems, the decisions and the cost."""
    found = client_here().read(digest, since)
    print_json(found) if as_json else click.echo("\n".join(map(one_line, as_lines(found, LISTED))))
