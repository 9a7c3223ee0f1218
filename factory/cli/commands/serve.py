import ipaddress
import socket

import click

from factory.api.client import Client
from factory.cli.options import client_here, json_option, project_command
from factory.cli.output import plain, print_json, progress
from factory.errors import BadInput, FactoryError

DEFAULT_PORT = 8470
_SHORTEST_OFF_LOOPBACK = 16


@project_command
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=DEFAULT_PORT, show_default=True, help="0 for any.")
@click.option("--label", default="", help="Take Gitea's webhook: an issue that is given this label starts a run.")
@click.option("--openapi", is_flag=True, help="Only print the API's description.")
@json_option
def command(host: str, port: int, label: str, openapi: bool, as_json: bool) -> None:
    """Offer the HTTP API behind a token, and keep the engine and its routines going, until interrupted.

    The token is $FACTORY_API_TOKEN, or else one that is made in your config folder.
    """
    if openapi:
        from factory.api.openapi import describe
        from factory.api.server import all_routes

        click.echo(describe(all_routes()), nl=False)
        return
    import asyncio

    from factory.cli.preparing import get_ready
    from factory.trust.acceptance import accept

    client, label = client_here(), label.strip()
    if not client.project.has_repository:
        raise BadInput(f"{client.project.root} is not a git repository. `factory init` starts one.")
    if label:
        from factory.integrations.gitea.origin import find_remote

        if find_remote(client.project.root) is None:
            raise BadInput("--label needs an origin on a configured forge. Run `factory forge connect` first.")
    with _bind(host, port) as listener:
        accept(client.project)
        get_ready(client)
        asyncio.run(_serve(client, listener, label, as_json))


def _bind(host: str, port: int) -> socket.socket:
    if not (host := host.strip().strip("[]")):
        raise BadInput("--host is empty. Give an address, or 0.0.0.0 for every one.")
    try:
        # For a name with both kinds of address, IPv4: callers of "localhost" all try that one.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM), key=lambda found: found[0])
    except (socket.gaierror, UnicodeError):
        raise BadInput(f"{host} is not an address or a known host name.") from None
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise FactoryError(f"Cannot listen on {host}, port {port}: {cause}. See --host and --port.") from None


async def _serve(client: Client, listener: socket.socket, label: str, as_json: bool) -> None:
    import asyncio
    import signal
    from contextlib import suppress

    from factory.api.gateway import Gateway
    from factory.api.keeper import Keeper
    from factory.api.tokens import API_TOKEN, WEBHOOK_SECRET
    from factory.api.wire import HOOK_PATH

    host, port = listener.getsockname()[:2]
    url, is_local = f"http://{f'[{host}]' if ':' in host else host}:{port}", ipaddress.ip_address(host).is_loopback
    secrets = {token: token.require() for token in (API_TOKEN, *[WEBHOOK_SECRET] * bool(label))}
    for token, value in secrets.items():
        if not is_local and len(value) < _SHORTEST_OFF_LOOPBACK:
            raise BadInput(f"Off loopback, {token.source} needs at least {_SHORTEST_OFF_LOOPBACK} characters.")
    keeper = Keeper(client, progress)
    async with keeper.session:
        await keeper.start_engine()
        async with Gateway(keeper, secrets[API_TOKEN], label, secrets.get(WEBHOOK_SECRET, "")).listening(listener):
            keeping = asyncio.create_task(keeper.keep())
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, keeping.cancel)
            lines = [f"Serving {client.project.name} at {url}", f"The token is in {API_TOKEN.source}"]
            hook = {"webhook": url + HOOK_PATH, "secret_in": WEBHOOK_SECRET.source} if label else {}
            if hook:
                lines.append(f"Gitea's webhook is {hook['webhook']}, and its secret is in {hook['secret_in']}")
            if as_json:
                print_json({"url": url, "token_in": API_TOKEN.source, **hook})
            else:
                click.echo(plain("\n".join(lines)))
            if not is_local:
                progress("This is plain HTTP. Unless you trust the network, put a TLS proxy or a tunnel in front.")
            with suppress(asyncio.CancelledError):
                await keeping
    progress("The port is closed. Work goes on; `factory stop` ends it.")
