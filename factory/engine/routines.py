"""Adds, changes and fires routines. A firing and its run are one transaction, so a crash cannot start two."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from factory.api.requests import AddRoutine, StartRun
from factory.engine import starting
from factory.engine.core import Engine
from factory.errors import BadInput, Conflict, FactoryError
from factory.model.run import RunState
from factory.policy import planning
from factory.policy.state import Draft
from factory.record import originals
from factory.routines.routine import MOST_ROUTINES, ROUTINES, TEXTS, Kind, Routine, find_routine, read_name
from factory.routines.timetable import next_time, read_cron, read_zone
from factory.settings.config import load_config

Start = Callable[[Draft], str | None]  # stored with the firing; gives the run, if it starts one
_changing = asyncio.Lock()


async def _prepare_run(engine: Engine, routine: Routine) -> Start:
    text = originals.restore(engine.record.fact(TEXTS, routine.id, str), "command")
    if routine.kind is Kind.GOAL:
        request = StartRun(goal=text, approve=routine.approve)
    else:
        request = StartRun(plan=text, source=f"routine {routine.id}")
    run, plan = await starting.prepare(engine, request)
    return lambda draft: planning.start_run(draft, run, plan)


async def _prepare_digest(engine: Engine, routine: Routine) -> Start:
    """The alerts service makes the digest when it meets the event, which says only where the digest begins."""
    if not load_config().alerts.urls:
        raise BadInput("There is no alert service to send a digest to. See `factory alerts --help`.")
    since = datetime.fromtimestamp(routine.fired or time.time() - 86400, UTC)
    return lambda draft: draft.log(None, "digest.due", f"since {since.isoformat()}")


PREPARERS: dict[Kind, Callable[[Engine, Routine], Awaitable[Start]]] = {
    Kind.GOAL: _prepare_run,
    Kind.PLAN: _prepare_run,
    Kind.DIGEST: _prepare_digest,
}


async def add(engine: Engine, request: AddRoutine) -> str:
    """All that could stop its first run is tried now, while somebody is there to hear of it."""
    name, cron = read_name(request.name), read_cron(request.cron)
    zone = await asyncio.to_thread(read_zone, request.zone)
    if not request.digest:
        run, plan = await starting.prepare(
            engine, StartRun(goal=request.goal, plan=request.plan, source=request.source)
        )
        kind, goal = Kind.PLAN if plan else Kind.GOAL, run.goal
    elif request.goal or request.plan:
        raise BadInput("A digest routine takes no goal or plan.")
    else:
        kind, goal = Kind.DIGEST, "Send the digest as an alert"
    routine = Routine(
        id=name,
        kind=kind,
        summary=" ".join(engine.redactor.text(goal).split())[:200],
        approve=request.approve,
        cron=cron,
        zone=zone,
        due=next_time(cron, zone, time.time()),
    )
    if request.digest:
        await _prepare_digest(engine, routine)
    text = request.plan or goal
    if (redacted := await asyncio.to_thread(engine.redactor.text, text)) != text:
        originals.keep(redacted, text)  # a task's check may hold a password, and must run as it was written

    def store(draft: Draft) -> None:
        draft.remember(TEXTS, name, text)
        _store(draft, routine, "added", f"{cron} ({zone}): {routine.summary}")

    names = [key for (key,) in engine.record.rows("SELECT key FROM facts WHERE kind = ?", ROUTINES)]
    if name in names:
        raise Conflict(f"There is already a routine {name}. Remove it first, or choose another name.")
    if len(names) >= MOST_ROUTINES:
        raise BadInput(f"A project has at most {MOST_ROUTINES} routines.")
    engine.apply(store)
    return name


async def pause(engine: Engine, name: str) -> None:
    async with _changing:
        engine.apply(_store, find_routine(engine.record, name), "paused", "", paused=True)


async def resume(engine: Engine, name: str) -> None:
    """From now on: what was missed meanwhile was missed on purpose."""
    async with _changing:
        if (routine := find_routine(engine.record, name)).paused:
            due = next_time(routine.cron, routine.zone, time.time())
            engine.apply(_store, routine, "resumed", "", paused=False, due=due)


async def remove(engine: Engine, name: str) -> None:
    def forget(draft: Draft, name: str) -> None:
        draft.remember(ROUTINES, name, None)
        draft.remember(TEXTS, name, None)
        draft.log(None, "routine.removed", name)

    async with _changing:
        engine.apply(forget, find_routine(engine.record, name).id)


async def run_now(engine: Engine, name: str) -> None:
    """Its schedule stays as it is."""
    async with _changing:
        routine = find_routine(engine.record, name)
        if overlap := _overlap(engine, routine):
            raise Conflict(f"{routine.id} was not started: {overlap}.")
        engine.apply(_fired, routine, await PREPARERS[routine.kind](engine, routine), "by hand")


async def fire_if_due(engine: Engine, name: str) -> None:
    """Its next time is counted from now, so however many times were missed, it fires once."""
    async with _changing:
        routine, now = engine.record.fact(ROUTINES, name, Routine), time.time()
        if routine is None or routine.paused or routine.due > now:
            return
        why = "on time" if now - routine.due < 120 else "catching up"
        routine = replace(routine, due=next_time(routine.cron, routine.zone, now))
        if reason := _overlap(engine, routine) or (routine.kind is not Kind.DIGEST and engine.state.brake):
            engine.apply(_missed, routine, "skipped", reason)
            return
        try:
            engine.apply(_fired, routine, await PREPARERS[routine.kind](engine, routine), why)
        except FactoryError as error:
            engine.apply(_missed, routine, "failed", engine.redactor.text(str(error)))


def _overlap(engine: Engine, routine: Routine) -> str:
    finished = routine.run is None or engine.record.run(routine.run).state is RunState.FINISHED
    return "" if finished else f"its last run, {routine.run}, has not finished"


def _fired(draft: Draft, routine: Routine, start: Start, why: str) -> None:
    run = start(draft)
    draft.remember(ROUTINES, routine.id, replace(routine, run=run, fired=draft.now, note=""))
    draft.log(draft.runs[run] if run else None, "routine.fired", f"{routine.id}, {why}")


def _missed(draft: Draft, routine: Routine, verb: str, reason: str) -> None:
    """The same reason is logged once, or a routine that runs every minute would fill the log and the alerts."""
    draft.remember(ROUTINES, routine.id, replace(routine, note=f"{verb}: {reason}"))
    if routine.note != f"{verb}: {reason}":
        draft.log(None, f"routine.{verb}", f"the routine {routine.id} did not start: {reason}")


def _store(draft: Draft, routine: Routine, verb: str, detail: str, /, **changes: Any) -> None:
    draft.remember(ROUTINES, routine.id, replace(routine, **changes))
    draft.log(None, f"routine.{verb}", f"{routine.id} {detail}".strip())
