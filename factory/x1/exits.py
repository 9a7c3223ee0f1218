"""Every way out other than a model request. Each entry gives all that left that way in the trial."""

import asyncio
import subprocess
import sys
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
from aiohttp import test_utils, web

from factory.git.command import git_sync
from factory.integrations import alerts, callbacks
from factory.redaction.project import project_redactor
from factory.reports.alerts import news
from factory.views.outcome import outcome
from factory.x1.trial import Trial

_COMMANDS = (("status",), ("log", "--json"), ("show", "T1"), ("show", "T1", "--json"))


def _read(files: Iterable[Path]) -> str:
    return "\n".join(file.read_bytes().decode(errors="replace") for file in files if file.is_file())


def _other_files(trial: Trial) -> str:
    """Whatever else was written in the project, such as todo.txt. Conversations are private, and hold raw text."""
    project = trial.project
    written = (project.root / name for name in git_sync(project.root, "ls-files", "-oz").split("\0"))
    elsewhere = (project.conversations, project.runs, project.database, project.root / ".env")
    return _read(file for file in written if not any(map(file.is_relative_to, elsewhere)))


def _print(trial: Trial) -> str:
    command = [sys.executable, "-P", "-m", "factory", "-C", str(trial.project.root)]
    return "".join(subprocess.check_output([*command, *words], text=True) for words in _COMMANDS)


def _received(send: Callable[[Trial, str], Awaitable[object]]) -> Callable[[Trial], str]:
    """What a server on loopback gets from `send`, which is given its host and port."""

    async def receive(trial: Trial) -> str:
        bodies: list[str] = []

        async def take(request: web.BaseRequest) -> web.Response:
            bodies.append(f"{dict(request.headers)}\n{await request.text()}")
            return web.Response()

        async with test_utils.RawTestServer(take, host="127.0.0.1") as server:
            await send(trial, f"127.0.0.1:{server.port}")
        return "\n".join(bodies)

    def read(trial: Trial) -> str:
        with ThreadPoolExecutor(1) as thread:  # the caller's own loop is running
            return thread.submit(asyncio.run, receive(trial)).result()

    return read


async def _alert(trial: Trial, address: str) -> None:
    """The run's own alert, and with it text that no record has redacted, as any other sender may give."""
    redactor = project_redactor(trial.project)
    if alert := trial.client.read(news, 0, 2**62, redactor.text):
        body = f"{alert.body}\n{trial.planting.text('goal')}"
        await alerts.send(redactor, alerts.Alert(alert.title, body), [f"json://{address}/"])


async def _call_back(trial: Trial, address: str) -> None:
    body = callbacks.encode(trial.client.read(outcome), project_redactor(trial.project))
    await callbacks.post(f"http://{address}/", body, "x1")


EXITS: dict[str, Callable[[Trial], str]] = {
    "the database": lambda trial: _read(trial.project.folder.glob("record.db*")),
    "the run's files": lambda trial: _read(trial.project.runs.rglob("*")),
    "todo.txt, backups and other files": _other_files,
    "the engine's log": lambda trial: _read([trial.log]),
    "the commands' output": _print,
    "the event stream": lambda trial: msgspec.json.encode(trial.notices).decode(),
    "the alerts": _received(_alert),
    "the callbacks": _received(_call_back),
    "the commits": lambda trial: git_sync(trial.project.root, "log", "--patch", "--all", f"^{trial.start}"),
}
