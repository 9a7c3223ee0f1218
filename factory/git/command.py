"""Runs git so that no hook, prompt or stray variable takes part."""

import os
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

from factory.errors import FactoryError
from factory.git import locks
from factory.programs.install import require

_QUIET = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false", "color.ui=false")
_LOCK_SECONDS = 2  # an editor that looks at the repository holds its lock for a moment
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


class GitError(FactoryError):
    """git refused. The message holds its own words."""


def git_sync(
    folder: Path, *args: str, input: str | None = None, env: Mapping[str, str] | None = None, ok: tuple[int, ...] = (0,)
) -> str:
    """What git printed, unchanged. Bytes that are not UTF-8 survive a round trip."""
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        done = subprocess.run(
            [require("git"), "-C", folder, *(part for setting in _QUIET for part in ("-c", setting)), *args],
            input=(input or "").encode(errors="surrogateescape"),
            env=environment | {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C", **(env or {})},
            capture_output=True,
            start_new_session=True,  # outlives a killed engine, and so leaves no lock or half-made merge
        )
        if done.returncode in ok:
            break
        complaint = done.stderr.decode(errors="replace").strip() or f"git {args[0]} exited {done.returncode}"
        if not (lock := locks.lock_named_in(complaint)):
            raise GitError(complaint)
        while not locks.is_free(lock, folder) and time.monotonic() < deadline:
            time.sleep(0.05)
        if time.monotonic() >= deadline:
            raise GitError(complaint.partition("\n")[0])
    return done.stdout.decode(errors="surrogateescape")


async def git(
    folder: Path, *args: str, input: str | None = None, env: Mapping[str, str] | None = None, ok: tuple[int, ...] = (0,)
) -> str:
    """Like `git_sync`. A cancelled caller still waits for git, so the next one finds the folder at rest."""
    import asyncio  # dear to load, and commands that only read never get here

    running = asyncio.ensure_future(asyncio.to_thread(git_sync, folder, *args, input=input, env=env, ok=ok))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.gather(running, return_exceptions=True)
        raise
