"""Keeps .factory/status.md up with the record."""

import asyncio
from contextlib import suppress

from factory.engine.core import Engine
from factory.engine.pace import Pace
from factory.model.event import Event
from factory.reports.status import write_status

_GATHER_SECONDS = 2.0


async def serve(engine: Engine) -> None:
    behind, writing = asyncio.Event(), asyncio.Lock()
    behind.set()

    def note(_: list[Event]) -> None:
        behind.set()

    async def write() -> None:
        async with writing:
            if behind.is_set():
                behind.clear()
                with suppress(OSError):  # a full disk is reported where the record is written
                    await engine.read(write_status)

    engine.on_events.append(note)
    engine.before_rest.append(write)
    pace = Pace(_GATHER_SECONDS)
    while True:
        await behind.wait()
        await pace.run(write)
