import click

from factory.cli.options import client_here, json_option, project_command
from factory.cli.output import one_line, print_json
from factory.views.costs import money
from factory.views.outcome import runs


@project_command
@json_option
def command(as_json: bool) -> None:
    """List this project's runs, newest first."""
    found = client_here().read(runs)
    if as_json:
        print_json(found)
        return
    for run in found:
        click.echo(
            f"{run.run:<5} {run.state:<9} {f'{run.done}/{run.tasks}':>7} {money(run.cost):>9}  {one_line(run.goal, 80)}"
        )
    if not found:
        click.echo('There is no run here yet. Start one with `factory run "GOAL"`.')
