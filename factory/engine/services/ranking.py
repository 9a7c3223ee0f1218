"""Has OMA rank the tasks of each new plan. No task waits for that: until it answers, the plan's own order holds."""

from factory.engine.core import Engine
from factory.errors import FactoryError
from factory.model.event import Event
from factory.model.plan import PlannedTask
from factory.policy import planning
from factory.policy.state import Draft


async def serve(engine: Engine) -> None:
    due = {run.id for run in engine.state.runs.values() if not run.ranking}

    def note(events: list[Event]) -> None:
        due.update(event.run for event in events if event.run and event.kind in ("plan.proposed", "plan.adopted"))

    engine.on_events.append(note)
    while True:
        await engine.until(lambda _: due)
        run = due.pop()
        try:
            await _rank(engine, run)
        except FactoryError as error:
            engine.log(engine.state.runs.get(run), "plan.unranked", f"the plan's own order holds: {error}")


def _unstarted(engine: Engine, run_id: str) -> list[PlannedTask]:
    if (run := engine.state.runs.get(run_id)) is None or run.stopped:
        return []
    if tasks := engine.state.tasks[run_id].values():
        return [task.plan for task in tasks if task.started is None and not task.settled]
    return list(run.proposal.tasks) if run.proposal else []


async def _rank(engine: Engine, run: str) -> None:
    tasks = _unstarted(engine, run)
    # OMA ranks by what depends on a task, so with no `after` it would only repeat the plan's order.
    if not any(task.after for task in tasks) and not (tasks and engine.state.runs[run].ranking):
        return
    if await engine.ceo.why_not_oma():
        return
    from factory.agents.ceo.oma import Oma

    with engine.ceo.using_sidecar():
        ranking = await Oma(engine.ceo.sidecar).rank(tasks)
    engine.apply(_store, run, tuple(ranking))


def _store(draft: Draft, run_id: str, ranking: tuple[str, ...]) -> None:
    if (run := draft.runs.get(run_id)) and run.ranking != ranking:
        planning.ranked(draft, run_id, ranking)
        draft.log(run, "plan.ranked", f"by OMA: {', '.join(ranking[:20])}{' …' * (len(ranking) > 20)}")
