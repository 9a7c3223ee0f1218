import click

from factory.cli.options import client_here, json_option, project_command
from factory.cli.output import one_line, print_json
from factory.errors import NotFound
from factory.views.audit import TITLES, flags


@project_command
@click.option("--dismiss", metavar="FLAG", help="Put this flag away for good, by its id.")
@json_option
def command(dismiss: str | None, as_json: bool) -> None:
    """List the auditor's flags: repeated failures, weakened tests, unusual costs, long waits and reverted merges."""
    client = client_here()
    found = client.read(flags)
    if dismiss is not None:
        if (name := dismiss.strip().lower()) not in {flag.id for flag in found}:
            raise NotFound(f"There is no flag {dismiss[:40]}. `factory audit` lists them.")
        client.post(f"/flags/{name}/dismiss")
        found = [flag for flag in found if flag.id != name]
    if as_json:
        print_json(found)
        return
    for flag in found:
        click.echo(f"{flag.id}  {click.style(TITLES[flag.kind], bold=True)}\n  {one_line(flag.text, 500)}")
    click.echo("→ factory audit --dismiss FLAG" if found else "Nothing is flagged.")
