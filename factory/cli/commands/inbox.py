import click

from factory.cli.options import client_here, complete_run, json_option, project_command
from factory.cli.output import print_decisions, print_json
from factory.views.outcome import inbox, outcome


@project_command
@click.option("--run", metavar="RUN", shell_complete=complete_run, help="Only those of one run.")
@json_option
def command(run: str | None, as_json: bool) -> None:
    """List the decisions that wait for you, in any run."""
    client = client_here()
    decisions = client.read(outcome, run).decisions if run else client.read(inbox)
    if as_json:
        print_json(decisions)
    elif decisions:
        print_decisions(decisions, detail=True)
    else:
        click.echo("Nothing needs you.")
