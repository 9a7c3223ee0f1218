import time
from contextlib import suppress

import click

from factory.api.connection import EngineAway
from factory.cli.options import client_here, json_option, project_command
from factory.cli.output import print_json
from factory.errors import FactoryError
from factory.record.presence import engine_pid

_PATIENCE_SECONDS = 120


@project_command
@json_option
def command(as_json: bool) -> None:
    """End the engine and the workers, losing nothing."""
    client = client_here()
    # Workers outlive a killed engine, and only an engine can end them in good order.
    was_running = client.is_running() or client.project.workers_socket.exists()
    if was_running:
        with suppress(EngineAway):
            client.post("/engine/stop")
        leaving, deadline = engine_pid(client.project), time.monotonic() + _PATIENCE_SECONDS
        while leaving and engine_pid(client.project) == leaving:
            if time.monotonic() > deadline:
                raise FactoryError(f"The engine (process {leaving}) has not ended. See .factory/engine.log.")
            time.sleep(0.02)
    if as_json:
        print_json({"stopped": was_running})
    else:
        click.echo("Stopped. `factory resume` carries on." if was_running else "Nothing was running.")
