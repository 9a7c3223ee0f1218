"""The CEO's report at the end of a run. It is written from the record, so it costs nothing."""

from factory.engine.core import Engine
from factory.model.event import Event
from factory.model.run import RunState
from factory.policy import ceo
from factory.policy.state import Draft
from factory.views.outcome import outcome

_REPORTED = "run reported"
_EXTENT = "SELECT count(*), total(json_array_length(body, '$.landed')) FROM tasks WHERE run = ?"
_LOOK_BACK = 5  # runs, for one that finished just as the last engine died


async def serve(engine: Engine) -> None:
    due = [run for (run,) in engine.record.rows("SELECT id FROM runs ORDER BY number DESC LIMIT ?", _LOOK_BACK)][::-1]

    def note(events: list[Event]) -> None:
        due.extend(event.run for event in events if event.run and event.kind == "run.finished")

    async def report() -> None:
        while due:
            engine.apply(_report, engine, due.pop(0))

    engine.on_events.append(note)
    engine.before_rest.append(report)
    while True:
        await report()
        await engine.until(lambda _: due)


def _report(draft: Draft, engine: Engine, run: str) -> None:
    """A run finishes again after each talk with one of its tasks, which is news only if more has ended or merged."""
    if engine.record.run(run).state is not RunState.FINISHED:
        return
    (extent,) = engine.record.rows(_EXTENT, run)
    if engine.record.fact(_REPORTED, run, tuple[int, float]) != extent:
        from factory.reports.ending import end_of_run

        ceo.announce(draft, f"{run} has finished.", end_of_run(outcome(engine.record, run)))
        draft.remember(_REPORTED, run, extent)
