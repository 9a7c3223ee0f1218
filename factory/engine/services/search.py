"""Keeps the search index up with the record and the conversations. No task ever waits for it."""

import asyncio
import logging

from factory.engine.core import Engine
from factory.errors import FactoryError
from factory.model.event import Event

_GATHER_SECONDS, _STEP_SECONDS, _WORKING_SECONDS = 3.0, 0.1, 30.0


async def serve(engine: Engine) -> None:
    behind = asyncio.Event()
    behind.set()

    def note(_: list[Event]) -> None:
        behind.set()

    engine.on_events.append(note)
    while True:
        try:
            await asyncio.wait_for(behind.wait(), _WORKING_SECONDS if engine.runner.jobs else None)
        except TimeoutError:
            behind.set()
        await asyncio.sleep(_GATHER_SECONDS)
        behind.clear()
        await _index(engine)


async def _index(engine: Engine) -> None:
    from factory.record.search_conversations import bring_up_to_date

    try:
        while not await engine.read(bring_up_to_date, engine.redactor.text, _STEP_SECONDS):
            await asyncio.sleep(_STEP_SECONDS)
    except FactoryError as error:
        logging.getLogger(__name__).warning("The search index is behind: %s", error)
