"""HTTP over the engine's Unix socket, starting the engine if need be."""

import http.client
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import msgspec

from factory.errors import BadInput, Conflict, FactoryError, NotFound
from factory.paths import Project
from factory.record.presence import engine_pid

_PATIENCE_SECONDS = 120
_ERRORS = {kind.http_status: kind for kind in (BadInput, NotFound, Conflict)} | {413: BadInput}
# A multiplexer takes any process with these for one of its panes.
_PANE_VARIABLES = ("TMUX", "TUIOS_")


class EngineAway(FactoryError):
    """No engine runs, or it went in the middle of a request."""


@contextmanager
def request(
    project: Project, method: str, path: str, body: bytes | None = None, start: bool = True
) -> Iterator[http.client.HTTPResponse]:
    connection = http.client.HTTPConnection("engine")
    connection.sock = _dial(project) or (_start(project) if start else None)
    if connection.sock is None:
        raise EngineAway("The engine is not running.")
    with closing(connection):
        try:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            if response.status >= 400:
                raise _ERRORS.get(response.status, FactoryError)(msgspec.json.decode(response.read())["error"])
            yield response
        except (ConnectionError, http.client.HTTPException) as error:
            raise EngineAway("The engine went away. Nothing stored is lost; `factory resume` carries on.") from error


def await_exit(project: Project) -> None:
    leaving, deadline = engine_pid(project), time.monotonic() + _PATIENCE_SECONDS
    while leaving and engine_pid(project) == leaving:
        if time.monotonic() > deadline:
            raise FactoryError(f"The engine (process {leaving}) has not ended. See .factory/engine.log.")
        time.sleep(0.02)


def outside_panes() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(_PANE_VARIABLES)}


def _dial(project: Project) -> socket.socket | None:
    line = socket.socket(socket.AF_UNIX)
    if line.connect_ex(str(project.engine_socket)) == 0:
        return line
    line.close()
    return None


def _start(project: Project) -> socket.socket:
    """Several callers may do this at once: one engine wins the lock, and all of them reach it."""
    project.adopt()
    log = project.folder / "engine.log"
    engine: subprocess.Popen[bytes] | None = None
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if line := _dial(project):
            return line
        if engine and engine.returncode and engine.returncode > 0:
            last_words = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise FactoryError(f"The engine could not start: {last_words} (see {log})")
        if (engine is None or engine.returncode is not None) and engine_pid(project) is None:
            log.touch(0o600)
            with log.open("ab") as output:
                # -P, so that a project's own `factory` folder is never taken for ours.
                argv = [sys.executable, "-P", "-m", "factory.engine", str(project.root)]
                engine = subprocess.Popen(
                    argv,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=outside_panes(),
                    cwd="/",
                    start_new_session=True,
                )
            threading.Thread(target=engine.wait, daemon=True).start()
        time.sleep(0.005)
    raise FactoryError(f"The engine did not answer within {_PATIENCE_SECONDS} seconds. See {log}.")
