"""Spaces out the rewriting of a file that follows the record, so that a long plan does not slow its own tasks."""

import asyncio
import time
from collections.abc import Awaitable, Callable

_REST_PER_WORK, _LONGEST_REST = 20, 10.0


class Pace:
    def __init__(self, gather: float) -> None:
        self._gather = gather
        self._rested_at = 0.0

    async def run(self, work: Callable[[], Awaitable[None]]) -> None:
        """After a pause that gathers changes, and that is longer when the last time was dear."""
        await asyncio.sleep(max(self._gather, self._rested_at - time.monotonic()))
        began = time.monotonic()
        await work()
        now = time.monotonic()
        self._rested_at = now + min(_REST_PER_WORK * (now - began), _LONGEST_REST)
