"""Serves a project's session through tuios-web. That is a full shell, so its login is tried before it is trusted."""

import base64
import errno
import http.client
import os
import signal
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from ipaddress import IPv4Address
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from factory import paths
from factory.api.tokens import WEB_PASSWORD
from factory.errors import BadInput, FactoryError
from factory.integrations.web_address import Address
from factory.programs import install
from factory.programs.catalogue import CATALOGUE
from factory.settings.config import config_file, load_config
from layouts import interface, outside
from layouts.session import read_record
from layouts.tuios import read_help

USER = "factory"
_SHORTEST_PASSWORD = 32  # tuios-web does not slow down guesses
_PATIENCE_SECONDS, _STOP_SECONDS = 60.0, 5.0
_UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": base64.b64encode(bytes(16)).decode(),
}


class Session(Struct, frozen=True):
    name: str
    prefix: tuple[str, ...] = ()  # what goes before a command, for it to reach the session's daemon


class Server:
    """A tuios-web that has been started."""

    def __init__(self, process: subprocess.Popen[bytes], address: Address, password: str, output: IO[bytes]) -> None:
        self.process, self.address, self._password, self._output = process, address, password, output

    def require_alive(self) -> None:
        if self.process.poll() is not None:
            self._output.seek(0)
            said = self._output.read().decode(errors="replace").replace(self._password, "[the password]")
            raise FactoryError(f"tuios-web ended with code {self.process.returncode}. {' '.join(said.split())[-600:]}")

    def prove_login(self) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            self.require_alive()
            try:
                return self._try_login()
            except (OSError, http.client.HTTPException) as error:
                if not isinstance(error, ConnectionRefusedError) or time.monotonic() > deadline:
                    self.require_alive()
                    raise FactoryError(f"tuios-web's login could not be tried ({error}), so it was stopped.") from None
            time.sleep(0.02)

    def _try_login(self) -> None:
        for password, how in ((None, "without the password"), (os.urandom(16).hex(), "with a wrong password")):
            for path in ("/", "/ws"):
                if (status := self._get(path, password)) != 401:
                    raise FactoryError(
                        f"tuios-web claims a login, but answered {status} to {path} {how}, so it was stopped. "
                        "Do not run this build."
                    )
        if (status := self._get("/", self._password)) >= 400:
            raise FactoryError(f"tuios-web answered {status} to the right password, so it was stopped.")

    def _get(self, path: str, password: str | None) -> int:
        address = self.address
        headers = _UPGRADE | {"Origin": address.url} if path == "/ws" else {}
        if password is not None:
            headers["Authorization"] = "Basic " + base64.b64encode(f"{USER}:{password}".encode()).decode()
        with closing(_connect(address)) as connection:
            connection.request("GET", path, headers=headers)
            return connection.getresponse().status


def require_enabled() -> None:
    if not load_config().web.enabled:
        raise BadInput(
            "The web view is off on this machine. Whoever logs in to it has a shell as you. "
            f"To allow it, set `enabled = true` under [web] in {config_file()}."
        )


def find_program() -> Path:
    """A tuios-web that has a login."""
    advice = CATALOGUE["tuios-web"].advice
    if (program := install.find("tuios-web")) is None:
        raise FactoryError(f"tuios-web is not installed. {advice}")
    if "--password-file" not in read_help(str(program)):
        raise FactoryError(f"{program} has no login, so it is not used. Release 0.8.1 added one. {advice}")
    return program


def open_session(project: paths.Project) -> Session:
    """Before tuios-web starts: a daemon that it started itself would end with it."""
    attach = interface.build(project, "tuios").attach_command()
    record = read_record(project)
    assert record
    return Session(interface.session_name(project), tuple(attach[: attach.index(record.program)]))


def server_command(program: Path, session: Session, address: Address) -> list[str]:
    """All but the login."""
    place = ["--host", str(address.ip), "--port", str(address.port), "--default-session", session.name]
    if (tls := address.tls) and tls.cert and tls.key:
        place += ["--cert", str(tls.cert.absolute()), "--key", str(tls.key.absolute())]
    elif tls:
        place.append("--auto-tls")
    return [*session.prefix, str(program), *place]


def claim(address: Address) -> Address:
    """The address with a port that is free, so that what answers there is the server that we start."""
    family = socket.AF_INET6 if address.ip.version == 6 else socket.AF_INET
    try:
        with socket.create_server((str(address.ip), address.port), family=family) as listener:
            return replace(address, port=listener.getsockname()[1])
    except OSError as error:
        cause = "it is no address of this machine" if error.errno == errno.EADDRNOTAVAIL else None
        cause = cause or os.strerror(error.errno or 0).lower()
        raise FactoryError(f"Cannot listen on {address.url}: {cause}. See --host and --port.") from None


@contextmanager
def serving(program: Path, session: Session, address: Address) -> Iterator[Server]:
    """Gives the server once it has turned away callers without the password, and ends it afterwards."""
    password = _require_password()
    # First on a port that nobody is told of, so that a build whose login fails never listens on the LAN.
    with _started(program, session, claim(Address(IPv4Address("127.0.0.1"), 0)), password) as trial:
        trial.prove_login()
    with _started(program, session, claim(address), password) as server:
        server.prove_login()
        yield server


def _require_password() -> str:
    password, file = WEB_PASSWORD.require(), WEB_PASSWORD.file
    if len(password) < _SHORTEST_PASSWORD:
        raise BadInput(f"{file} needs at least {_SHORTEST_PASSWORD} characters. Remove it to have a new one made.")
    if file.read_bytes() != password.encode():  # tuios-web might take a BOM or a line end for part of it
        paths.write_atomically(file, password, 0o600)
    return password


@contextmanager
def _started(program: Path, session: Session, address: Address, password: str) -> Iterator[Server]:
    command = [*server_command(program, session, address), "--user", USER, "--password-file", str(WEB_PASSWORD.file)]
    with tempfile.TemporaryFile("a+b") as output:
        process = subprocess.Popen(
            command,
            env=outside.environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        # Its input closes when this process ends in any way, even by SIGKILL, and it then ends the server.
        ender = ["/bin/sh", "-c", 'read -r _; kill -s KILL -- "-$1"', "sh", str(process.pid)]
        with subprocess.Popen(ender, stdin=subprocess.PIPE, stdout=output, stderr=output, start_new_session=True):
            try:
                yield Server(process, address, password, output)
            finally:
                process.send_signal(signal.SIGTERM)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_SECONDS)
        process.wait()


def _connect(address: Address) -> http.client.HTTPConnection:
    if not address.tls:
        return http.client.HTTPConnection(str(address.ip), address.port, timeout=_PATIENCE_SECONDS)
    # The server is our own child on this machine, and its certificate is usually self-signed.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return http.client.HTTPSConnection(str(address.ip), address.port, timeout=_PATIENCE_SECONDS, context=context)
