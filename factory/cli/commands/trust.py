import sys

import click

from factory.cli.options import client_here, json_option, project_command
from factory.cli.output import plain, print_json
from factory.trust.acceptance import accept, is_accepted
from factory.views.project_decision import UNACCEPTED, project_decision


@project_command
@click.option("--accept", "agreed", is_flag=True, help="Accept without being asked.")
@json_option
def command(agreed: bool, as_json: bool) -> None:
    """Show what a project from elsewhere would run, and accept it."""
    client = client_here()
    accepted = is_accepted(client.project)
    powers = [] if accepted else client.read(project_decision)[0].detail.splitlines()
    if not (accepted or as_json):
        click.echo("\n".join([UNACCEPTED, *(f"  {plain(line)}" for line in powers)]))
        agreed = agreed or (sys.stdin.isatty() and click.confirm("Accept?"))
    if agreed and not accepted:
        accept(client.project)
        accepted = True
        if client.is_running():
            client.post("/engine/refresh")
    if as_json:
        print_json({"accepted": accepted, "would_run": powers})
    else:
        click.echo("This project is accepted." if accepted else "`factory trust --accept` accepts it.")
    sys.exit(0 if accepted else 3)
