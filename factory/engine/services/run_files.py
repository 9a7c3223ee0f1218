"""Keeps each run's plain files up with the record."""

import asyncio

from factory.engine.core import Engine
from factory.engine.pace import Pace
from factory.model.event import Event
from factory.redaction.project import project_redactor
from factory.reports.run_files import bring_up_to_date

_GATHER_SECONDS = 1.0


async def serve(engine: Engine) -> None:
    latest = engine.record.latest_run()
    behind = {*engine.state.runs, *([latest.id] if latest else [])}
    writing = asyncio.Lock()

    def note(events: list[Event]) -> None:
        behind.update(event.run for event in events if event.run)

    async def write() -> None:
        async with writing:
            for run in sorted(behind):
                behind.discard(run)
                await engine.read(bring_up_to_date, run, project_redactor(engine.project).text)

    engine.on_events.append(note)
    engine.before_rest.append(write)
    pace = Pace(_GATHER_SECONDS)
    while True:
        await engine.until(lambda _: behind)
        await pace.run(write)
