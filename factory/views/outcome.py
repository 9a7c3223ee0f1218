"""The outcome of a run: what ran, what passed, what merged, what it cost, and what waits for the person."""

from msgspec import Struct

from factory.model.decision import Decision, Kind
from factory.model.plan import Plan
from factory.model.run import Run, RunState
from factory.model.task import ENDED, Stage, Task
from factory.model.verdict import Verdict
from factory.policy.status import TaskState, statuses
from factory.record.presence import engine_pid
from factory.record.reader import Reader
from factory.views.brakes import brakes_on
from factory.views.costs import Cost, costs
from factory.views.project_decision import project_decision


class TaskLine(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    phase: str
    role: str
    after: tuple[str, ...]
    state: TaskState
    reason: str | None
    attempts: int
    verdict: Verdict | None
    commit: str | None  # on the main line
    cost: float | None  # None is unpriced
    model: str | None
    branch: str | None
    files: int
    added: int
    removed: int
    tests: int | None
    started: float | None
    ended: float | None


class Outcome(Struct, frozen=True, kw_only=True):
    run: str | None = None  # None in a project that has had no run
    state: RunState | None = None
    goal: str = ""
    cost: float | None = 0.0
    engine_pid: int | None = None
    tasks: list[TaskLine] = []  # those of the proposal, while the first plan waits for approval
    decisions: list[Decision] = []
    moving: bool = False  # something can still happen without a person
    brakes: list[str] = []  # why nothing new starts
    unpriced: int = 0  # requests that `cost` leaves out
    budget: float | None = None  # of the roles in use, together
    branch: str = ""
    check: str = ""
    planner: str = ""
    created: float | None = None
    ended: float | None = None


class RunLine(Struct, frozen=True, kw_only=True):
    run: str
    state: RunState
    goal: str
    tasks: int
    done: int
    cost: float | None
    created: float
    ended: float | None


def outcome(record: Reader, run: str | None = None) -> Outcome:
    found = record.run(run) if run else record.latest_run()
    if found is None:
        return Outcome(engine_pid=engine_pid(record.project), decisions=project_decision(record))
    tasks = record.tasks(found.id) or tasks_of(found.proposal, found.id)
    decisions = [decision for decision in record.open_decisions() if decision.run == found.id]
    spent = {cost.name: cost.dollars for cost in costs(record, "task", found.id)}
    total = next(iter(costs(record, "run", found.id)), Cost())
    return Outcome(
        run=found.id,
        state=found.state,
        goal=found.goal,
        cost=total.dollars,
        engine_pid=engine_pid(record.project),
        tasks=task_lines(tasks, spent, any(decision.kind is Kind.PROVIDER for decision in decisions), found.stopped),
        decisions=[*project_decision(record), *decisions],
        moving=found.moving,
        brakes=brakes_on(record, found, decisions),
        unpriced=total.unpriced,
        budget=_budget(found, tasks),
        branch=found.branch,
        check=found.settings.project.check or found.check,
        planner=found.planner,
        created=found.created,
        ended=found.ended,
    )


def line_of(record: Reader, task: Task) -> TaskLine:
    """The others are read only for a task that may be waiting for them."""
    if task.stage is Stage.PENDING:
        return next(line for line in outcome(record, task.run).tasks if line.id == task.id)
    spent = {cost.name: cost.dollars for cost in costs(record, "task", task.run, task.id)}
    return task_lines([task], spent, stopped=record.run(task.run).stopped)[0]


def inbox(record: Reader) -> list[Decision]:
    """Every decision that waits, in any run, oldest first."""
    return [*project_decision(record), *record.open_decisions()]


def runs(record: Reader, limit: int = 200) -> list[RunLine]:
    """Newest first."""
    spent = {cost.name: cost.dollars for cost in costs(record, "run")}
    lines = []
    for run in record.bodies(Run, "SELECT body FROM runs ORDER BY number DESC LIMIT ?", limit):
        ((count, done),) = record.rows(
            "SELECT count(*), total(stage IN (?, ?)) FROM tasks WHERE run = ?", *ENDED, run.id
        )
        cost = spent.get(run.id, 0.0)
        lines.append(
            RunLine(
                run=run.id,
                state=run.state,
                goal=run.goal,
                tasks=count,
                done=int(done),
                cost=cost,
                created=run.created,
                ended=run.ended,
            )
        )
    return lines


def plan(record: Reader, run: str | None = None) -> Plan:
    """The proposal if one waits, or else the plan as it stands, without what was dropped."""
    from factory.policy.variation import standing

    found = record.run(run)
    return found.proposal or Plan(goal=found.goal, notes=found.notes, tasks=standing(record.tasks(found.id)))


def tasks_of(plan: Plan | None, run: str = "") -> list[Task]:
    return [Task(run=run, plan=planned, position=n) for n, planned in enumerate(plan.tasks if plan else ())]


def task_lines(
    tasks: list[Task], spent: dict[str, float | None], provider_is_down: bool = False, stopped: bool = False
) -> list[TaskLine]:
    return [
        TaskLine(
            id=task.id,
            title=task.plan.title,
            phase=task.plan.phase,
            role=task.plan.role,
            after=task.plan.after,
            state=state,
            reason=reason,
            attempts=task.attempts,
            verdict=task.verdict,
            commit=task.landed[-1] if task.landed else None,
            cost=spent.get(task.key, 0.0),
            model=task.role.model if task.role else None,
            branch=task.branch if task.base else None,
            files=len(task.extent.files),
            added=task.extent.added,
            removed=task.extent.removed,
            tests=task.tests,
            started=task.started,
            ended=task.ended,
        )
        for task, (state, reason) in zip(tasks, statuses(tasks, provider_is_down, stopped), strict=True)
    ]


def _budget(run: Run, tasks: list[Task]) -> float | None:
    roles = [run.settings.roles.get(name) for name in {task.plan.role for task in tasks}]
    return sum(role.budget for role in roles if role and role.budget) or None
