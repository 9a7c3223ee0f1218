"""A panel's line to the engine. It reconnects by itself, and starts the engine again unless that was told to stop."""

import threading
import time
from collections.abc import Callable

from factory.api.client import Client
from factory.api.notices import Leaving, Notice
from factory.errors import FactoryError

LOST, STOPPED = "engine lost, reconnecting", "engine stopped"
_FIRST_WAIT, _LONGEST_WAIT, _WAIT_WHILE_STOPPED = 0.1, 15.0, 1.0


class Link:
    """`heard` gets each notice. `troubled` gets LOST or STOPPED, and the cause if the engine cannot start."""

    def __init__(self, client: Client, heard: Callable[[Notice], None], troubled: Callable[[str, str], None]) -> None:
        self._client, self._heard, self._troubled = client, heard, troubled
        self._nudged = threading.Event()
        self._open = True

    def start(self) -> None:
        threading.Thread(target=self._follow, name="notices", daemon=True).start()

    def nudge(self) -> None:
        """Try again now."""
        self._nudged.set()

    def close(self) -> None:
        self._open = False
        self.nudge()

    def _follow(self) -> None:
        stopped, wait = False, _FIRST_WAIT
        while self._open:
            cause, began = "", time.monotonic()
            try:
                for notice in self._client.notices(start=not stopped):
                    if not self._open:
                        return
                    stopped = isinstance(notice, Leaving)
                    self._heard(notice)
            except Exception as error:
                cause = str(error) if type(error) is FactoryError else ""
            self._troubled(STOPPED if stopped else LOST, cause)
            # An engine that dies as soon as it starts is not started again at full speed.
            wait = _FIRST_WAIT if time.monotonic() - began > _LONGEST_WAIT else min(wait * 2, _LONGEST_WAIT)
            while self._open and not self._wait(_WAIT_WHILE_STOPPED if stopped else wait) and stopped:
                if self._client.is_running():
                    wait = _FIRST_WAIT
                    break

    def _wait(self, seconds: float) -> bool:
        nudged = self._nudged.wait(seconds)
        self._nudged.clear()
        return nudged
