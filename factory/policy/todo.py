"""Rules for adding a single task to a run."""

from typing import Any

from factory.model.plan import PlannedTask
from factory.model.run import Run, RunState
from factory.model.task import Task
from factory.policy.state import Draft, State


def open_run(state: State) -> Run | None:
    """The latest that can take a task. One that is being planned cannot: the plan that comes would drop it."""
    going = [run for run in state.runs.values() if run.state is not RunState.FINISHED and state.tasks[run.id]]
    settled = (run for run in going if run.planning is None and run.proposal is None)
    return max(settled, key=lambda run: int(run.id[1:]), default=None)


def free_id(state: State, run: str) -> str:
    taken = {name.upper() for name in state.tasks[run]}
    return next(name for number in range(len(taken) + 1, 2 * len(taken) + 2) if (name := f"T{number}") not in taken)


def append(draft: Draft, run: str, planned: PlannedTask, **fields: Any) -> Task:
    """After all that the run has."""
    position = max((task.position + 1 for task in draft.tasks[run].values()), default=0)
    task = draft.put(Task(run=run, plan=planned, position=position, **fields))
    draft.log(draft.runs[run], "plan.adopted", f"{task.id} is added: {planned.title}")
    return task


def add_task(draft: Draft, run: str, planned: PlannedTask) -> Task:
    """At the person's wish, so a stopped run goes on."""
    draft.put_run(draft.runs[run], stopped=False)
    return append(draft, run, planned)
