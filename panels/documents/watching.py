"""Watches the folders that are shown, and nothing below them."""

import os
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

_SETTLE_MS, _STEP_MS = 400, 100


class Watcher:
    """`changed` is called in a thread."""

    def __init__(self, changed: Callable[[], object]) -> None:
        self._changed = changed
        self._folders: frozenset[Path] = frozenset()
        self._inodes: set[int] = set()
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []

    def watch(self, folders: Iterable[Path]) -> None:
        """One that is missing is awaited from its parent, and one that was made anew is watched anew."""
        wanted = frozenset(folder if os.path.exists(folder) else folder.parent for folder in folders)  # noqa: PTH110
        inodes = set()
        for folder in wanted:
            with suppress(OSError):
                inodes.add(folder.stat().st_ino)
        if (wanted, inodes) == (self._folders, self._inodes):
            return
        self._inodes = inodes
        self._stop.set()
        self._folders, self._stop = wanted, threading.Event()
        thread = threading.Thread(target=self._follow, args=(wanted, self._stop), daemon=True)
        self._threads = [*(one for one in self._threads if one.is_alive()), thread]
        thread.start()

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(1)

    def _follow(self, folders: frozenset[Path], stop: threading.Event) -> None:
        from watchfiles import watch

        polling = None
        while not stop.is_set() and (present := [folder for folder in folders if folder.is_dir()]):
            with suppress(OSError, RuntimeError, ValueError):
                batches = watch(
                    *present,
                    watch_filter=None,
                    recursive=False,
                    stop_event=stop,
                    debounce=_SETTLE_MS,
                    step=_STEP_MS,
                    rust_timeout=_SETTLE_MS,
                    yield_on_timeout=True,
                    force_polling=polling,
                    poll_delay_ms=2000,
                    ignore_permission_denied=True,
                )
                for number, changes in enumerate(batches):
                    if changes or number == 0:  # the first covers what changed before the watch began
                        self._changed()
            polling = True  # such as when the system has no watches left
            stop.wait(1)
