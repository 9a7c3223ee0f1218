"""Watches the forge while a pull request is open or a task waits for it, less often the longer nothing happens."""

import asyncio
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from factory.engine.core import Engine
from factory.errors import FactoryError
from factory.model.event import Event
from factory.settings.config import load_config

if TYPE_CHECKING:
    from factory.engine.forge_watch import Watch

_FIRST_LOOK, _LAST_LOOK, _LAST_LOOK_WHILE_BLOCKED = 2.0, 60.0, 15.0
_GATHER_SECONDS = 0.3
_REST_SECONDS = 60.0  # the longest that a slow forge delays the answer to a `wait`
_STAY = "pull requests are open"
_NEWS = frozenset(f"task.{kind}" for kind in ("passed", "checked", "returned", "held", "failed", "merged", "dropped"))
_WAKES = _NEWS | {"task.blocked", "forge.ahead", "run.running", "run.waiting"}


async def serve(engine: Engine) -> None:
    service = _Service(engine)
    engine.on_events.append(service.hear)
    engine.before_rest.append(service.finish)
    try:
        await service.run()
    finally:
        engine.on_events.remove(service.hear)
        engine.before_rest.remove(service.finish)
        engine.reasons_to_stay.discard(_STAY)


class _Service:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._watch: Watch | None = None
        self._woken = asyncio.Event()
        self._pause, self._due = _FIRST_LOOK, 0.0

    def hear(self, events: list[Event]) -> None:
        kinds = {event.kind for event in events}
        if kinds & _NEWS:
            self._pause = _FIRST_LOOK
        if kinds & _WAKES:
            self._due = min(self._due, time.monotonic() + min(self._pause, _LAST_LOOK_WHILE_BLOCKED))
            self._woken.set()

    async def finish(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_REST_SECONDS):
                if watch := await self._find_watch():
                    await watch.go_round(look_at_all=True)
                    self._woken.set()

    async def run(self) -> None:
        while True:
            self._woken.clear()
            watch = await self._find_watch()
            if watch:
                await self._go_round(watch)
            if watch and watch.unfinished():
                self._engine.reasons_to_stay.add(_STAY)
            else:
                self._engine.reasons_to_stay.discard(_STAY)
            waits = watch and (watch.unfinished() or watch.blocked() or watch.forge.lagging)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), self._due - time.monotonic() if waits else None)
            await asyncio.sleep(_GATHER_SECONDS)

    async def _go_round(self, watch: "Watch") -> None:
        if is_due := time.monotonic() >= self._due:
            self._pause = min(self._pause * 1.3, _LAST_LOOK_WHILE_BLOCKED if watch.blocked() else _LAST_LOOK)
            await watch.unblock()
        looking = await watch.go_round(look_at_all=is_due)
        if is_due:
            # However many pull requests are open, looking takes only a small share of the forge's time.
            # Publishing does not count, as just after it is when people comment.
            self._due = time.monotonic() + max(self._pause, min(5 * looking, _LAST_LOOK))

    async def _find_watch(self) -> "Watch | None":
        with suppress(FactoryError):  # whoever next needs a broken config reports it
            remote = None
            if load_config().forges:
                from factory.integrations.gitea.origin import find_remote

                remote = await asyncio.to_thread(find_remote, self._engine.project.root)
            if remote is None:
                self._watch = None
            elif self._watch is None or self._watch.forge.remote != remote:
                from factory.engine.forge import forge_of
                from factory.engine.forge_watch import Watch

                self._watch = Watch(forge_of(self._engine, remote))
        return self._watch
