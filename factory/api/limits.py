"""How much callers on TCP may ask for. Those without the token draw on nothing that those with it need."""

import asyncio
import resource
import time

from aiohttp import web

BURST, PER_SECOND = 1000, 50
STRANGERS_BURST, STRANGERS_PER_SECOND = 100, 2
MOST_OPEN = 200
_GRACE_SECONDS = 30.0


class Allowance:
    def __init__(self, burst: int, per_second: float) -> None:
        self._burst, self._rate = burst, per_second
        self._left, self._at = float(burst), time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        self._left, self._at = min(self._burst, self._left + (now - self._at) * self._rate), now
        if self._left < 1:
            return False
        self._left -= 1
        return True


class Lobby:
    """Connections that have not shown the token. They are closed after a while, and the oldest first when many."""

    def __init__(self) -> None:
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._room = 1000 if files == resource.RLIM_INFINITY else min(1000, files // 3)
        self._waiting: dict[web.RequestHandler, asyncio.TimerHandle] = {}

    def enter(self, connection: web.RequestHandler) -> web.RequestHandler:
        if len(self._waiting) >= self._room:
            self._turn_out(next(iter(self._waiting)))
        self._waiting[connection] = asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._turn_out, connection)
        return connection

    def admit(self, connection: web.RequestHandler) -> None:
        if timer := self._waiting.pop(connection, None):
            timer.cancel()

    def _turn_out(self, connection: web.RequestHandler) -> None:
        self.admit(connection)
        connection.force_close()
