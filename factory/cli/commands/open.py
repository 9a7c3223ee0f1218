from contextlib import suppress

import click

from factory.cli.options import bare_json_option, client_here, project_command
from factory.doctor import health
from factory.errors import FactoryError
from layouts import interface
from layouts.session import Multiplexer


@project_command
@click.option(
    "--on", type=click.Choice(["tuios", "tmux"], case_sensitive=False), help="By default, TUIOS if it is here."
)
@bare_json_option
def command(on: Multiplexer | None) -> None:
    """Open the interface, or return to it, installing whatever is missing."""
    client = client_here()
    health.set_up_once(lambda text: click.echo(text, err=True))
    if client.is_running():
        with suppress(FactoryError):
            client.share_environment()
    interface.open_interface(client.project, on)
