"""The questions that nothing waits for: models for the first tasks of a plan, duplicates, and kinds of failure."""

import asyncio
from contextlib import suppress
from functools import partial

from factory.engine.consulting import configured, name_of
from factory.engine.core import Engine
from factory.model.event import Event
from factory.model.plan import PlannedTask
from factory.model.question import LIMIT_SECONDS
from factory.model.task import Task
from factory.model.verdict import Evidence, Verdict
from factory.policy import questions
from factory.policy.variation import is_dropped
from factory.settings.config import DecisionModel

# At two questions a task, this is within the 1,200 requests a minute that Jev is said to allow.
_AT_ONCE, _PAUSE_SECONDS = 4, 0.5


async def serve(engine: Engine) -> None:
    due = {run.id for run in engine.state.runs.values() if run.moving}  # their plans, looked at in turn
    looking = False

    def note(events: list[Event]) -> None:
        for event in events:
            if event.run and event.kind in ("plan.proposed", "plan.adopted"):
                due.add(event.run)
            elif event.kind in ("task.returned", "task.failed", "task.held") and (block := configured()):
                _label(engine, block, engine.state.task(f"{event.run}/{event.task}"), event.kind)

    async def finish() -> None:
        """So that a warning or a label is on the decision that the command prints."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LIMIT_SECONDS):
                await engine.until(lambda _: not (due or looking or engine.models.adviser.asking))

    engine.on_events.append(note)
    engine.before_rest.append(finish)
    try:
        while True:
            await engine.until(lambda _: due)
            run, looking = due.pop(), True
            if block := configured():
                await _look_at_plan(engine, block, run)
            looking = False
            engine.wake()
    finally:
        engine.on_events.remove(note)
        engine.before_rest.remove(finish)


async def _look_at_plan(engine: Engine, block: DecisionModel, run_id: str) -> None:
    state, adviser = engine.state, engine.models.adviser
    if (run := state.runs.get(run_id)) is None:
        return
    tasks = state.tasks[run_id]
    plan = run.proposal.tasks if run.proposal else [task.plan for task in tasks.values() if not is_dropped(task)]
    # A revert reads much like the task that it undoes, and is promised to cost nothing.
    chores = {task.id for task in tasks.values() if task.reverts or task.writes or task.documents}
    plan = [planned for planned in plan if planned.id not in chores]
    # The later ones are asked about when their folders are laid out ahead of need.
    for planned in [planned for planned in plan if planned.id not in tasks][: state.workers]:
        adviser.ask_model(run_id, planned)
    for number, planned in enumerate(plan):
        name = name_of(run_id, planned.id, "duplicate", questions.describe(planned))
        if number and adviser.recall(name) is None:
            await engine.until(lambda _: len(adviser.asking) < _AT_ONCE)
            if (now := engine.state.runs.get(run_id)) is None or now.stopped or now.ended:
                return
            adviser.start(name, partial(_find_duplicate, engine, block, name, run_id, planned, list(plan[:number])))
            if number % _AT_ONCE == 0:
                await asyncio.sleep(_PAUSE_SECONDS)


async def _find_duplicate(
    engine: Engine, block: DecisionModel, name: str, run: str, planned: PlannedTask, earlier: list[PlannedTask]
) -> None:
    """One choice finds a candidate, and a question about that pair alone confirms it."""
    adviser = engine.models.adviser
    asked = adviser.keep(name, await adviser.ask(block, questions.which_duplicate(planned, earlier), run, planned.id))
    candidate = questions.chosen(asked.answer, questions.LIKELY)
    if other := next((other for other in earlier if other.id == candidate), None):
        asked = await adviser.ask(block, questions.is_needless(planned, other), run, planned.id)
        adviser.keep(f"{name}+", asked, questions.warning_in(asked.answer, planned, other))


def _label(engine: Engine, block: DecisionModel, task: Task, event: str) -> None:
    if event == "task.held" and not engine.state.decisions_on(task, *questions.LABELLED):
        return
    query = "SELECT body FROM evidence WHERE run = ? AND task = ? ORDER BY id DESC LIMIT 10"
    latest = engine.record.bodies(Evidence, query, task.run, task.id)
    if evidence := next((item for item in latest if item.verdict is not Verdict.PASS), None):
        adviser = engine.models.adviser
        name = name_of(task.run, task.id, "failure", task.attempts, task.failures, evidence.seconds)

        async def ask() -> None:
            asked = await adviser.ask(block, questions.which_failure(task.plan, evidence), task.run, task.id)
            adviser.keep(name, asked, questions.label_in(asked.answer))

        adviser.start(name, ask)
