"""Backs the record up once a day, from its first run on."""

import asyncio
import logging

from factory.engine.core import Engine
from factory.record import backup

_LONGEST_SLEEP = 3600.0  # the loop's clock stands still while the machine sleeps


async def serve(engine: Engine) -> None:
    if engine.record.latest_run() is None:
        await engine.until(lambda state: state.runs)
    while True:
        if wait := backup.seconds_until_due(engine.project):
            await asyncio.sleep(min(wait, _LONGEST_SLEEP))
        elif not await asyncio.to_thread(backup.back_up, engine.project, "daily"):
            logging.error("The record is damaged. This engine stops, and the next one restores it.")
            backup.suspect(engine.project)
            engine.stop()
            return
