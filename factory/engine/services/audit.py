"""Has the auditor look over the record while somebody is watching, and keeps its flags for Home."""

import asyncio
from contextlib import suppress

from factory.engine.core import Engine
from factory.errors import FactoryError
from factory.model.event import Event
from factory.policy.state import Draft
from factory.views.audit import FLAGS, Flag, flags

_GATHER_SECONDS = 3.0
_LOOK_SECONDS = 60.0  # a revert, or the passing of time, leaves no event
_TELLING = ("task.merged", "task.returned", "task.failed", "task.dropped", "decision.closed")


async def serve(engine: Engine) -> None:
    behind = asyncio.Event()

    def note(events: list[Event]) -> None:
        if any(event.kind in _TELLING for event in events):
            behind.set()

    engine.on_events.append(note)
    while True:
        await asyncio.sleep(_GATHER_SECONDS)
        if not any(watcher.screen for watcher in engine.feed.watchers):
            continue
        behind.clear()
        with suppress(FactoryError):  # whoever next needs the record or git reports it
            found = await engine.read(flags)
            if found != (engine.record.fact(FLAGS, "flags", list[Flag]) or []):
                engine.apply(Draft.remember, FLAGS, "flags", found)
        with suppress(TimeoutError):
            await asyncio.wait_for(behind.wait(), _LOOK_SECONDS)
