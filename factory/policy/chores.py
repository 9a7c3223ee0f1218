"""Rules for the tasks that the factory adds itself: a revert, a decision record, and a run's documentation.

The first two are ready-made. Plain code writes their change, and a worker is called only if that cannot merge.
"""

from typing import Any

from factory.errors import Conflict
from factory.model.plan import DEFAULT_ROLE, PlannedTask
from factory.model.run import Run
from factory.model.settings import DOCUMENTER, Role
from factory.model.task import ENDED, Stage
from factory.policy import prompts
from factory.policy.moves import drop, move, send_back
from factory.policy.state import Draft
from factory.policy.todo import append, free_id

_DOCUMENTATION = "Documentation"
_LISTED = 100


def revert(draft: Draft, key: str, note: str, roles: list[str]) -> str:
    """In the task's own run, so on its main line. Gives the new task's key."""
    task = draft.task(key)
    if not task.landed:
        raise Conflict(f"{key} has not merged, so there is nothing to revert. `factory drop` gives up a task.")
    if task.stage is not Stage.MERGED:
        raise Conflict(f"{key} has a further change under way. Let that merge, or drop it, first.")
    for other in draft.tasks[task.run].values():
        if other.reverts == task.id and other.stage not in ENDED:
            raise Conflict(f"{other.key} is already reverting {task.id}.")
    undone = "\n".join(f"This reverts commit {commit}." for commit in reversed(task.landed))
    role = task.plan.role if task.plan.role in roles else DEFAULT_ROLE
    title, description = f"Revert {task.id}: {task.plan.title}", f"{note}\n\n{undone}".strip()
    return _add_ready_made(draft, task.run, title, description, role, reverts=task.id, handoff=description)


def record_choice(draft: Draft, run: str, title: str, path: str, text: str) -> str:
    return _add_ready_made(draft, run, f"Record the decision: {title}", text, DEFAULT_ROLE, writes=path)


def _add_ready_made(draft: Draft, run: str, title: str, description: str, role: str, **fields: Any) -> str:
    """In the first phase, where it waits for nothing. A stopped run becomes a paused one, so nothing else starts."""
    tasks = list(draft.tasks[run].values())
    phase = tasks[0].plan.phase if tasks else ""
    planned = PlannedTask(id=free_id(draft, run), title=title, phase=phase, role=role, description=description)
    found = draft.runs[run]
    draft.put_run(found, admitted=True, stopped=False, paused=found.paused or found.stopped)
    return append(draft, run, planned, ready_made=True, **fields).key


def made(draft: Draft, key: str, role: Role, base: str, commit: str, tree: str, conflicts: tuple[str, ...]) -> None:
    task = draft.put(draft.task(key), role=role, base=base, commit=commit, tree=tree, started=draft.now, attempts=1)
    draft.log(task, "task.started", f"{task.plan.title} (with no model)")
    if conflicts:
        reason = f"it conflicts with later work in {', '.join(conflicts[:10])}"
        draft.log(task, "task.handed_over", reason)
        send_back(draft, task, prompts.after_conflict(reason, ""))
    elif commit == base:
        drop(draft, task, "the main line is that way already")
    else:
        move(draft, task, Stage.VERIFYING)


def hand_to_worker(draft: Draft, key: str, check: str) -> None:
    """From here on it is a task like any other. Its folder has yet to be set up, which moving it on does."""
    task = draft.task(key)
    draft.send_first(key, prompts.ready_made_brief(draft.runs[task.run], task, check))
    draft.put(task, ready_made=False, needs_latest=bool(task.base) and not task.aside)


def note_reverts(draft: Draft) -> None:
    for event in [event for event in draft.events if event.kind == "task.merged"]:
        task = draft.task(f"{event.run}/{event.task}")
        if task.reverts and len(task.landed) == 1:
            draft.log(draft.tasks[task.run][task.reverts], "task.reverted", f"by {task.id}, as {task.landed[0][:7]}")


def document(draft: Draft, run: Run) -> None:
    """Once, when all else has ended and some of it has merged. A run that is given up goes undocumented."""
    tasks = list(draft.tasks[run.id].values())
    given_up = any((event.kind, event.run) == ("run.abandoned", run.id) for event in draft.events)
    over = run.planning is None and run.proposal is None and all(task.stage in ENDED for task in tasks)
    merged = [task for task in tasks if task.landed and not task.writes]
    if not (given_up or over) or not merged or any(task.documents for task in tasks):
        return
    planned = PlannedTask(
        id=free_id(draft, run.id),
        title="Bring the documentation up to date",
        phase=_DOCUMENTATION,
        role=DOCUMENTER if DOCUMENTER in run.settings.roles else DEFAULT_ROLE,
        description=prompts.to_document(merged[-_LISTED:]),
    )
    task = append(draft, run.id, planned, documents=True)
    if given_up:
        drop(draft, task, "the run was given up")
