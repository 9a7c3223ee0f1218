import click

from factory.cli.options import client_here, json_option, only_run_option, project_command
from factory.cli.output import one_line, print_json
from factory.views.team import figures, team


@project_command
@only_run_option
@json_option
def command(run: str | None, as_json: bool) -> None:
    """Show who does what, with pass rate, time and cost for each role and model."""
    members = client_here().read(team, run)
    if as_json:
        print_json(members)
        return
    for member in members:
        click.echo(f"{click.style(one_line(member.role), bold=True)}  {one_line(member.description)}".rstrip())
        lines = [f"at work on {', '.join(member.working)}"] if member.working else []
        lines += [f"{tally.model}  {figures(tally)}" for tally in member.tallies]
        for line in lines or [f"{member.model}  no work yet"]:
            click.echo(f"  {one_line(line)}")
    click.echo("\n→ `factory settings add-role` lists the roles that you can add.")
