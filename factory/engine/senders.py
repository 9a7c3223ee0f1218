"""Errands that tell the outside world something. No job waits for one, so a dead service slows nothing."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from factory.engine.core import Engine

_PARTING_SECONDS = 5.0


class Senders:
    """At most one errand a name. The engine stays while there is any."""

    def __init__(self, engine: Engine, reason: str) -> None:
        self._engine, self._reason = engine, reason
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._again: set[str] = set()

    def start(self, name: str, errand: Callable[[str], Coroutine[Any, Any, None]]) -> None:
        """If it is under way, it runs once more afterwards."""
        self._again.add(name)
        if name not in self._tasks:
            self._tasks[name] = asyncio.create_task(self._run(name, errand))
            self._engine.reasons_to_stay.add(self._reason)

    async def _run(self, name: str, errand: Callable[[str], Coroutine[Any, Any, None]]) -> None:
        try:
            while name in self._again:
                self._again.discard(name)
                await errand(name)
        except Exception:
            logging.exception("An errand failed while %s", self._reason)
        finally:
            del self._tasks[name]
            if not self._tasks:
                self._engine.reasons_to_stay.discard(self._reason)

    async def rest(self, seconds: float) -> bool:
        """False, and at once, if the engine is stopping."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._engine.stopping.wait(), seconds)
        return not self._engine.stopping.is_set()

    @contextmanager
    def serving(self) -> Iterator[None]:
        self._engine.before_rest.append(self._part)
        try:
            yield
        finally:
            self._engine.before_rest.remove(self._part)
            for task in self._tasks.values():
                task.cancel()

    async def _part(self) -> None:
        """A script may stop the engine the moment its run ends, and the news should still go out."""
        if self._engine.stopping.is_set() and self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=_PARTING_SECONDS)
