"""Ends everything that a command started, found by its process group and by a mark in its environment."""

import contextlib
import os
import signal
import sys


def end_tree(mark: str, group: int | None) -> None:
    import psutil

    if group:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)
    # A daemon leaves the group but keeps the mark. Look again after each kill: it may have forked meanwhile.
    ended: set[int] = set()
    while marked := {pid for pid in psutil.pids() if pid not in ended and _is_marked(pid, mark)}:
        for pid in marked:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGKILL)
        ended |= marked


def _is_marked(pid: int, mark: str) -> bool:
    import psutil

    try:
        return mark in psutil.Process(pid).environ()
    except (psutil.Error, OSError):
        return False


if __name__ == "__main__":
    end_tree(sys.argv[1], int(sys.argv[2] or 0))
