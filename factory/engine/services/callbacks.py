"""Calls back when a run finishes or stops for a person. What is owed is in the record, so it outlives the engine."""

import asyncio
import time
from functools import partial

from factory.engine.core import Engine
from factory.engine.senders import Senders
from factory.integrations import callbacks
from factory.integrations.callbacks import OUTBOX, RETRY_SECONDS, Callback, Result
from factory.model.event import Event
from factory.model.run import Run, RunState
from factory.policy.state import Draft
from factory.record.reader import Reader
from factory.views.outcome import outcome

_AT_REST = (RunState.FINISHED, RunState.WAITING)
_REOPENS = ("task.merged", "decision.opened")  # a finished run that is only talked to has no news
_LAST_STOP = "SELECT max(id) FROM events WHERE run = ? AND +kind IN ('run.finished', 'run.waiting')"
_LOOK_SECONDS = 5.0


async def serve(engine: Engine) -> None:
    senders = Senders(engine, "a callback is owed")
    reopened: set[str] = set()

    async def errand(run: str) -> None:
        if run in reopened:
            reopened.discard(run)
            if engine.record.fact(OUTBOX, run, Callback) is None:
                engine.apply(Draft.remember, OUTBOX, run, Callback())
        await _call_back(engine, senders, run)

    def hear(events: list[Event]) -> None:
        for event in events:
            run = engine.state.runs.get(event.run or "")
            if run and run.callback_url and event.kind.startswith(("run.", "decision.", *_REOPENS)):
                if event.kind in _REOPENS:
                    reopened.add(run.id)
                senders.start(run.id, errand)

    with senders.serving():
        for run in engine.record.facts(OUTBOX, Callback):
            senders.start(run, errand)
        engine.on_events.append(hear)
        await asyncio.Event().wait()


async def _call_back(engine: Engine, senders: Senders, run_id: str) -> None:
    """Until the run's present stop has been told. A stop that a later one overtakes is never sent."""
    while owed := engine.record.fact(OUTBOX, run_id, Callback):
        run = engine.record.run(run_id)
        if not (stop := _stop_of(engine.record, run)):
            return
        if stop != owed.stop:
            owed = Callback(stop, due=0.0)
        if owed.due is None:
            return
        if (early := owed.due - time.time()) > 0:
            if not await senders.rest(min(early, _LOOK_SECONDS)):
                return
            continue
        await engine.admission.given()
        tidy_by = time.monotonic() + _LOOK_SECONDS  # so that it names no branch that is about to go
        while engine.runner.is_tidying(run_id) and time.monotonic() < tidy_by and await senders.rest(0.05):
            pass
        if body := await engine.read(partial(_body, engine, stop), run_id):
            key = f"{engine.project.id}-{run_id}-{hash(stop) & 0xFFFFFFFFFFFF:x}"
            engine.apply(_note, run, owed, *await callbacks.post(run.callback_url, body, key))


def _stop_of(record: Reader, run: Run) -> tuple[int, ...]:
    if run.state not in _AT_REST:
        return ()
    decisions = record.rows("SELECT number FROM decisions WHERE open AND run = ? ORDER BY number", run.id)
    return tuple(number or 0 for (number,) in record.rows(_LAST_STOP, run.id) + decisions)


def _body(engine: Engine, stop: tuple[int, ...], record: Reader, run: str) -> bytes | None:
    if _stop_of(record, record.run(run)) != stop:
        return None
    return callbacks.encode(outcome(record, run), engine.redactor)


def _note(draft: Draft, run: Run, owed: Callback, result: Result, how: str) -> None:
    attempts = owed.attempts + 1
    if result is Result.AGAIN and attempts <= len(RETRY_SECONDS):
        draft.remember(OUTBOX, run.id, Callback(owed.stop, attempts, draft.now + RETRY_SECONDS[attempts - 1]))
        return
    ended = run.state is RunState.FINISHED and draft.runs.get(run.id, run).ended == run.ended
    draft.remember(OUTBOX, run.id, None if ended else Callback(owed.stop, attempts))
    how += f" (attempt {attempts})" * (attempts > 1)
    if result is Result.DELIVERED:
        draft.log(run, "callback.sent", f"its caller was told that it is {run.state}: {how}")
    else:
        draft.log(run, "callback.failed", f"its caller could not be told that it is {run.state}: {how}")
