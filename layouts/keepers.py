"""Every pane of ours runs keeper.sh. Alone it is a page's placeholder; given a command, it runs and outlives it.

A pane's name proves nothing, since TUIOS restores names after a restart. A live keeper does.
"""

import contextlib
import os
import termios
import time
from collections.abc import Iterable
from pathlib import Path

import msgspec
import psutil

from factory.paths import write_atomically

REDRAW_SECONDS = 0.15


class Keeper(msgspec.Struct, frozen=True):
    pane: str
    file: str

    @property
    def process(self) -> psutil.Process | None:
        with contextlib.suppress(OSError, ValueError, psutil.Error):
            process = psutil.Process(int(Path(self.file).read_text()))
            if self.file in process.cmdline():
                return process
        return None

    @property
    def is_waiting(self) -> bool:
        return Path(f"{self.file}.waiting").exists()

    @property
    def has_orders(self) -> bool:
        return Path(f"{self.file}.start").exists()

    def open_terminal(self) -> int:
        # psutil would not do: it knows only the terminals that existed when it was first asked.
        terminal = Path(f"{self.file}.tty").read_text().strip()
        return os.open(terminal, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)

    def measure(self) -> tuple[int, int] | None:
        """The rows and columns that its program has."""
        with contextlib.suppress(OSError, termios.error), contextlib.ExitStack() as opened:
            opened.callback(os.close, descriptor := self.open_terminal())
            return termios.tcgetwinsize(descriptor)
        return None

    def give_orders(self, script: str) -> None:
        """The script holds the environment, keys included, so it is private and the keeper deletes it on reading."""
        write_atomically(Path(f"{self.file}.start"), script, 0o600)

    def withdraw_orders(self) -> None:
        Path(f"{self.file}.start").unlink(missing_ok=True)

    def forget(self) -> None:
        self.withdraw_orders()
        for path in (self.file, f"{self.file}.waiting", f"{self.file}.tty"):
            Path(path).unlink(missing_ok=True)


def redraw(keepers: Iterable[Keeper]) -> None:
    """Takes a column from each terminal and gives it back: the one request to repaint that every program obeys."""
    with contextlib.ExitStack() as restore:
        for keeper in keepers:
            with contextlib.suppress(OSError, termios.error):
                if process := keeper.process:
                    _continue_stopped(process)
                    descriptor = keeper.open_terminal()
                    restore.callback(os.close, descriptor)
                    rows, columns = termios.tcgetwinsize(descriptor)
                    narrower = (rows, max(columns - 1, 1))
                    termios.tcsetwinsize(descriptor, narrower)
                    restore.callback(_restore_size, descriptor, narrower, (rows, columns))
        time.sleep(REDRAW_SECONDS)


def _continue_stopped(keeper: psutil.Process) -> None:
    """Ctrl+Z has no shell here to undo it. A panel that was not stopped would start a second reader of its keys."""
    with contextlib.suppress(psutil.Error):
        group = os.getpgid(keeper.pid)
        for process in (keeper, *keeper.children(recursive=True)):
            with contextlib.suppress(psutil.Error, ProcessLookupError):
                if process.status() == psutil.STATUS_STOPPED and os.getpgid(process.pid) == group:
                    process.resume()


def _restore_size(descriptor: int, ours: tuple[int, int], original: tuple[int, int]) -> None:
    with contextlib.suppress(termios.error):
        if termios.tcgetwinsize(descriptor) == ours:  # else the multiplexer has resized it since
            termios.tcsetwinsize(descriptor, original)
