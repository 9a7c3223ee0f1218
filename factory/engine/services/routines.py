"""Fires each routine at its time, and keeps the engine here while there is one."""

import asyncio
import time
from contextlib import suppress

from factory.engine.core import Engine
from factory.model.event import Event
from factory.routines.routine import ROUTINES, Routine

_LOOK_SECONDS = 20.0  # timers stand still while the machine sleeps, and the clock does not
_STAY = "routines are scheduled"


async def serve(engine: Engine) -> None:
    changed = asyncio.Event()

    def hear(events: list[Event]) -> None:
        if any(event.kind.startswith("routine.") for event in events):
            changed.set()

    engine.on_events.append(hear)
    try:
        while True:
            changed.clear()
            times = _times(engine)
            (engine.reasons_to_stay.add if times else engine.reasons_to_stay.discard)(_STAY)
            while not (changed.is_set() or (times and times[0][0] <= time.time())):
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(times[0][0] - time.time(), _LOOK_SECONDS) if times else None):
                        await changed.wait()
            engine.refresh()
            if not engine.admission.accepted:  # a pull has brought in somebody else's settings or record
                engine.reasons_to_stay.discard(_STAY)
                await engine.admission.given()
                continue
            if engine.stopping.is_set():
                return
            if not changed.is_set():
                from factory.engine.routines import fire_if_due

                await engine.admission.warm()
                await fire_if_due(engine, times[0][1])
    finally:
        engine.on_events.remove(hear)
        engine.reasons_to_stay.discard(_STAY)


def _times(engine: Engine) -> list[tuple[float, str]]:
    """Of those that may fire, soonest first."""
    routines = engine.record.facts(ROUTINES, Routine).items()
    return sorted((one.due, name) for name, one in routines if not one.paused)
