"""How one panel asks another to show something. The request is a file, so it can wait for a panel that is starting."""

import asyncio
import contextlib
import socket
import time
from collections.abc import Callable
from pathlib import Path

from factory.paths import Project, write_atomically

REQUEST, TYPED = "request", "typed"
_FRESH = 30  # seconds. An older request was for a panel that never came


def leave(project: Project, panel: str, what: str) -> None:
    write_atomically(_place(project, panel, REQUEST), what, 0o600)
    wake(project, panel)


def type_ahead(project: Project, panel: str, text: str) -> None:
    """What was typed for the panel's text field before the focus got there."""
    with contextlib.suppress(OSError), _place(project, panel, TYPED).open("a", encoding="utf-8") as file:
        file.write(text)
    wake(project, panel)


def wake(project: Project, panel: str) -> None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line, contextlib.suppress(OSError):
        line.setblocking(False)
        line.sendto(b"!", str(_place(project, panel, "sock")))


def take(project: Project, panel: str, kind: str = REQUEST) -> str | None:
    try:
        taken = _place(project, panel, kind).replace(_place(project, panel, "taken"))
    except FileNotFoundError:
        return None
    return taken.read_text(encoding="utf-8") if time.time() - taken.stat().st_mtime < _FRESH else None


def listen(project: Project, panel: str, woken: Callable[[], object]) -> Callable[[], None]:
    """Gives the function that stops listening."""
    path, loop = _place(project, panel, "sock"), asyncio.get_running_loop()
    path.unlink(missing_ok=True)
    line = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    line.bind(str(path))
    loop.add_reader(line, lambda: (line.recv(1), woken()))

    def stop() -> None:
        loop.remove_reader(line)
        line.close()

    return stop


def _place(project: Project, panel: str, kind: str) -> Path:
    return project.runtime / f"panel-{panel}.{kind}"
