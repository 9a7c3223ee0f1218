"""Prepares a command with its environment and confinement, and runs it so that nothing of it outlives the run."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from msgspec import Struct

from factory.errors import FactoryError
from factory.launcher import confinement, environment, tree
from factory.launcher.reach import Reach
from factory.launcher.view import caches_of
from factory.paths import Project

__all__ = ["LEFT_OUT", "Launch", "Ran", "Reach", "prepare", "run", "watchdog"]

HEAD_BYTES = 16_000
TAIL_BYTES = 48_000
LEFT_OUT = "bytes left out …]"
# How long to wait for output to end once the command is gone. Only a process that escaped holds the pipe for longer.
_DRAIN_SECONDS = 5


class Launch(Struct, frozen=True):
    argv: list[str]
    env: dict[str, str]  # complete: nothing else is to be inherited
    cwd: Path
    confined: bool = False


class Ran(Struct, frozen=True):
    code: int  # as a shell gives it: 128 + N after signal N
    output: str  # stdout and stderr together; of a long one, the head and the tail
    timed_out: bool
    seconds: float


def prepare(project: Project, argv: Sequence[str], reach: Reach, env: Mapping[str, str] | None = None) -> Launch:
    """`env` adds to the allow-listed environment. Paths in `reach` must exist by now, or they are left out."""
    if not reach.folder.is_dir():
        raise FactoryError(f"The folder {reach.folder} is missing.")
    command = list(map(str, argv))
    inherited = environment.inherit() | environment.shadow_editable_install(project.root, reach.folder)
    if confined := not confinement.unavailable():
        command = confinement.confine(project, command, reach)
        inherited = environment.redirect_caches(inherited, caches_of(project))
    return Launch(command, {**inherited, **(env or {})}, reach.folder, confined)


async def run(launch: Launch, timeout: float) -> Ran:
    """Run to the end or the timeout. Its whole process tree then dies, as it does if we are cancelled or killed."""
    started, mark = time.monotonic(), f"FACTORY_LAUNCH_{os.urandom(8).hex()}"
    with watchdog(mark) as lifeline:
        try:
            transport, watched = await asyncio.get_running_loop().subprocess_exec(
                _Watched,
                *launch.argv,
                cwd=launch.cwd,
                env={**launch.env, mark: "1"},
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except (FileNotFoundError, PermissionError) as error:
            return Ran(127 if isinstance(error, FileNotFoundError) else 126, str(error), False, 0.0)
        except BaseException:
            tree.end_tree(mark, None)
            raise
        try:
            lifeline.write(b"%d\n" % transport.get_pid())
            in_time, _ = await asyncio.wait([watched.exited], timeout=timeout)
        finally:
            with contextlib.closing(transport):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(transport.get_pid(), signal.SIGKILL)
                if not launch.confined:  # a confined tree dies with its process namespace
                    await asyncio.to_thread(tree.end_tree, mark, None)
                await asyncio.wait([watched.exited, watched.drained], timeout=_DRAIN_SECONDS)
    code = transport.get_returncode()
    code = -signal.SIGKILL if code is None else code
    return Ran(code if code >= 0 else 128 - code, watched.read(), not in_time, time.monotonic() - started)


@contextlib.contextmanager
def watchdog(mark: str) -> Iterator[IO[bytes]]:
    """A shell that ends the command's tree if its input closes, which is when this process dies."""
    script = 'read group; read never; exec "$@" "$group"'
    shell = subprocess.Popen(
        ["/bin/sh", "-c", script, "watchdog", sys.executable, "-P", tree.__file__, mark],
        bufsize=0,
        cwd="/",
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    with shell:
        assert shell.stdin
        try:
            yield shell.stdin
        finally:
            shell.kill()


class _Watched(asyncio.SubprocessProtocol):
    """Keeps both ends of the output. It hears of the exit at once, even while a child still holds the pipe."""

    def __init__(self) -> None:
        self.exited: asyncio.Future[None] = asyncio.Future()
        self.drained: asyncio.Future[None] = asyncio.Future()
        self.head = self.tail = b""
        self.size = 0

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.size += len(data)
        room = HEAD_BYTES - len(self.head)
        self.head += data[:room]
        self.tail = (self.tail + data[room:][-TAIL_BYTES:])[-TAIL_BYTES:]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self.drained.set_result(None)

    def process_exited(self) -> None:
        self.exited.set_result(None)

    def read(self) -> str:
        head, tail = self.head, self.tail
        if self.size > len(head) + len(tail):
            # Cut between lines: half a secret would no longer be recognised, and so not be removed.
            head = head[: head.rfind(b"\n") + 1] or head[: head.rfind(b" ") + 1]
            tail = tail.partition(b"\n")[2] or tail.partition(b" ")[2]
            head += f"[… {self.size - len(head) - len(tail):,} {LEFT_OUT}\n".encode()
        return (head + tail).decode(errors="replace")
