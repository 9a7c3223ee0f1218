import signal
import time
from contextlib import suppress
from pathlib import Path

import click

from factory.cli.options import json_option, project_command, project_here
from factory.cli.output import plain, print_json, progress
from factory.errors import BadInput

DEFAULT_PORT = 7681
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@project_command
@click.option("--host", default="127.0.0.1", show_default=True, help="Loopback, or this machine's LAN address.")
# tuios-web also takes the port above, for UDP.
@click.option("--port", type=click.IntRange(0, 65534), default=DEFAULT_PORT, show_default=True, help="0 for any.")
@click.option("--cert", type=_FILE, help="A TLS certificate. Off loopback the default is a self-signed one.")
@click.option("--key", type=_FILE, help="The certificate's private key.")
@json_option
def command(host: str, port: int, cert: Path | None, key: Path | None, as_json: bool) -> None:
    """Serve the interface to a browser through tuios-web, behind its login, until interrupted.

    Whoever logs in has a shell as you, so your config must say `enabled = true` under [web].
    """
    from factory.api.tokens import WEB_PASSWORD
    from factory.integrations import web
    from factory.integrations.web_address import choose_address

    project = project_here()
    web.require_enabled()
    address = choose_address(host, port, cert, key)
    program, address = web.find_program(), web.claim(address)
    session = web.open_session(project)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), web.serving(program, session, address) as server:
        if as_json:
            print_json({"url": address.url, "user": web.USER, "password_in": WEB_PASSWORD.source})
        else:
            click.echo(plain(f"Serving {project.name} at {address.url}"))
            click.echo(plain(f"Log in as {web.USER}. The password is in {WEB_PASSWORD.source}"))
        if address.tls and not cert:
            progress("The certificate is self-signed, so the browser will warn of it. See `tuios-web cert`.")
        while _is_enabled():
            server.require_alive()
            time.sleep(1)
        progress("The web view was turned off in your config.")
    progress("The port is closed. The interface and the work go on.")


def _is_enabled() -> bool:
    from factory.settings.config import load_config

    try:
        return load_config().web.enabled
    except BadInput:  # half edited, perhaps through this very view
        return True
