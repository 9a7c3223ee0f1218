"""Rules for a run and its plan."""

from factory.errors import Conflict
from factory.model.decision import Kind
from factory.model.plan import Plan
from factory.model.run import Run
from factory.model.task import ENDED, Stage, Task
from factory.policy.moves import APPROVE_OR_REJECT, RETRY_OR_DROP, drop, withdraw
from factory.policy.queue import is_landing
from factory.policy.state import Draft


def start_run(draft: Draft, run: Run, plan: Plan | None) -> str:
    """A written plan needs no approval. Without one, the CEO is asked to plan the goal."""
    run = draft.put_run(run, id=f"R{draft.next('R')}", created=draft.now)
    draft.log(run, "run.created", run.goal)
    if plan:
        adopt(draft, run.id, plan)
    else:
        request_plan(draft, run.id, run.goal)
    return run.id


def request_plan(draft: Draft, run_id: str, request: str) -> None:
    _withdraw_plans(draft, run_id, "a new plan was asked for")
    run = draft.runs[run_id]
    draft.put_run(run, planning=request, round=run.round + 1, proposal=None, stopped=False)


def proposed(draft: Draft, run_id: str, plan: Plan, planner: str, summary: str, detail: str) -> None:
    """A first plan or a variation. It replaces any that still waits."""
    _withdraw_plans(draft, run_id, "a newer plan replaces it")
    first = not draft.tasks[run_id]
    run = draft.runs[run_id]
    run = draft.put_run(run, planning=None, proposal=plan, planner=planner if first else run.planner)
    draft.log(run, "plan.proposed", f"by {planner}: {summary}")
    if first and run.approve_first_plan:
        adopt(draft, run_id, plan)
    else:
        draft.ask(run, Kind.PLAN, summary, APPROVE_OR_REJECT, detail=detail)


def planning_failed(draft: Draft, run_id: str, kind: Kind, reason: str, detail: str = "") -> None:
    """The request stays on the run, and waits for this decision."""
    draft.ask(draft.runs[run_id], kind, reason, RETRY_OR_DROP, detail=detail)


def revised(draft: Draft, run_id: str, plan: Plan) -> None:
    """The person wrote the plan anew, which needs nobody's approval."""
    _withdraw_plans(draft, run_id, "you wrote the plan yourself")
    draft.put_run(draft.runs[run_id], planning=None, stopped=False)
    adopt(draft, run_id, plan)


def adopt(draft: Draft, run_id: str, plan: Plan) -> None:
    """Make the run's tasks those of `plan`. Merged work is never touched, and begun work only by dropping it."""
    run = draft.runs[run_id]
    old = draft.tasks[run_id]
    wanted = {planned.id for planned in plan.tasks}
    for task in list(old.values()):
        if task.id not in wanted and not task.landed and task.stage not in ENDED:
            drop_task(draft, task.key, "the plan no longer holds it", ask_about_dependents=False)
    # Tasks that the plan leaves out have ended. In front, they hold up no phase.
    left_out = [task for task in old.values() if task.id not in wanted]
    draft.tasks[run_id] = {}
    for position, task in enumerate(left_out):
        draft.put(task, position=position)
    for position, planned in enumerate(plan.tasks, len(left_out)):
        task = old.get(planned.id) or Task(run=run_id, plan=planned, position=position)
        if task.started is None and task.plan != planned:
            withdraw(draft, task, "the plan changed")
            task = draft.put(task, plan=planned, stage=Stage.PENDING, reason="", ended=None)
        draft.put(task, position=position)
    draft.put_run(run, proposal=None, notes=plan.notes or run.notes)
    draft.log(run, "plan.adopted", f"{len(plan.tasks)} tasks" if len(plan.tasks) > 1 else "1 task")


def drop_task(draft: Draft, key: str, why: str, ask_about_dependents: bool = True) -> None:
    task = draft.task(key)
    if task.stage in ENDED or is_landing(task):
        raise Conflict(
            f"{task.id} cannot be dropped: it is {task.stage if task.stage in ENDED else 'merging right now'}."
        )
    drop(draft, task, why, ask_about_dependents)


def abandon(draft: Draft, run_id: str, why: str) -> None:
    """Drop all that is left of a run."""
    for task in list(draft.tasks[run_id].values()):
        if task.stage not in ENDED and not is_landing(task):
            drop(draft, task, why, ask_about_dependents=False)
    for decision in draft.run_decisions(run_id, *Kind):
        draft.close(decision, "withdrawn", why)
    draft.log(draft.put_run(draft.runs[run_id], planning=None, proposal=None, stopped=False), "run.abandoned", why)


def pause(draft: Draft, run_id: str) -> None:
    draft.put_run(draft.runs[run_id], paused=True)


def resume(draft: Draft, run_id: str) -> None:
    draft.put_run(draft.runs[run_id], paused=False, stopped=False)


def stop(draft: Draft) -> None:
    """So that merely opening the project again sets nothing going."""
    for run in list(draft.runs.values()):
        if run.ended is None:
            draft.put_run(run, stopped=True)


def _withdraw_plans(draft: Draft, run_id: str, why: str) -> None:
    for decision in draft.run_decisions(run_id, Kind.PLAN, Kind.UNPLANNED, Kind.QUESTION):
        if decision.task is None:
            draft.close(decision, "withdrawn", why)
