from contextlib import suppress

import click

from factory import health
from factory.api.requests import Environment
from factory.cli.options import bare_json_option, client_here, project_command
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
    if client.is_running():  # this shell's PATH and keys may be newer than the engine's
        from factory.api.connection import outside_panes

        with suppress(FactoryError):
            client.post("/engine/environment", Environment(variables=outside_panes()))
    interface.open_interface(client.project, on)
