import click

from factory.cli.options import client_here, json_option, project_command
from factory.cli.output import print_json


@project_command
@json_option
def command(as_json: bool) -> None:
    """End the engine and the workers, losing nothing."""
    stopped = client_here().stop()
    if as_json:
        print_json({"stopped": stopped})
    else:
        click.echo("Stopped. `factory resume` carries on." if stopped else "Nothing was running.")
