"""The lock that makes an engine the project's only one. The system frees it however the engine ends."""

import fcntl
import os
import time

from factory.paths import Project

_PATIENCE = 0.5  # a reader holds the lock for microseconds, and another engine for good


def claim(project: Project) -> bool:
    """Hold the lock until this process ends. False if another engine has it."""
    project.adopt()
    lock = os.open(project.folder / "engine.lock", os.O_CREAT | os.O_RDWR, 0o600)
    deadline = time.monotonic() + _PATIENCE
    while not try_lock(lock):
        if engine_pid(project) or time.monotonic() > deadline:
            os.close(lock)
            return False
        time.sleep(0.01)
    os.pwrite(lock, f"{os.getpid():<20}".encode(), 0)
    return True


def engine_pid(project: Project) -> int | None:
    try:
        with (project.folder / "engine.lock").open() as lock:
            return None if try_lock(lock.fileno(), fcntl.LOCK_SH) else int(lock.read() or 0) or None
    except FileNotFoundError:
        return None


def try_lock(lock: int, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
