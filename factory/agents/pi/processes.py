"""Finds and ends what an agent started. pi's commands get process groups of their own, and may outlive it."""

import contextlib
import signal
import time

import psutil

from factory.launcher.tree import end_tree

GRACE_SECONDS = 2.0


def find_process(pid: int) -> psutil.Process | None:
    try:
        return psutil.Process(pid)
    except psutil.NoSuchProcess:
        return None


def is_running(process: psutil.Process | None) -> bool:
    try:
        return process is not None and process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def end_processes(mark: str, pane: psutil.Process | None) -> None:
    """Asks the pane's processes to end, then kills them and whatever else has the mark. Blocks until they are gone."""
    family = []
    if pane:
        with contextlib.suppress(psutil.Error):
            family = [*pane.children(recursive=True), pane]
    for number in (signal.SIGTERM, signal.SIGKILL):
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.send_signal(number)
        deadline = time.monotonic() + GRACE_SECONDS
        while any(map(is_running, family)) and time.monotonic() < deadline:
            time.sleep(0.01)
    end_tree(mark, None)
