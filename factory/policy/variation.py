"""Fits a new plan onto the tasks that a run has. What is shown for approval and what is done both come from here."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, count

from msgspec.structs import replace

from factory.errors import Conflict
from factory.model.order import find_cycle, phases
from factory.model.plan import Plan, PlannedTask
from factory.model.task import Task
from factory.policy.queue import is_landing

_BRIEF = ("title", "description", "files", "criteria", "check")


@dataclass
class Variation:
    tasks: list[PlannedTask] = field(default_factory=list)  # all that the run will have, ended ones too, in order
    added: list[PlannedTask] = field(default_factory=list)
    changed: list[tuple[Task, PlannedTask]] = field(default_factory=list)
    dropped: list[Task] = field(default_factory=list)
    left: list[PlannedTask] = field(default_factory=list)  # still to be done afterwards
    reordered: bool = False
    remarks: list[str] = field(default_factory=list)  # wherever the result is not the plan as it was written

    @property
    def is_empty(self) -> bool:
        return not (self.added or self.changed or self.dropped or self.reordered)


def is_dropped(task: Task) -> bool:
    return task.settled and not task.landed


def is_final(task: Task) -> bool:
    return bool(task.landed) or is_landing(task)


def brief_differs(old: PlannedTask, new: PlannedTask) -> bool:
    """Whether a worker would be asked for something else."""
    return any(getattr(old, name) != getattr(new, name) for name in _BRIEF)


def standing(tasks: Iterable[Task]) -> tuple[PlannedTask, ...]:
    """The plan as it is shown for editing, with no trace of what was dropped."""
    tasks = list(tasks)
    gone = {task.id for task in tasks if is_dropped(task)}
    return tuple(_without(task.plan, gone) for task in tasks if task.id not in gone)


def keep_issues(plan: Plan, current: Collection[PlannedTask]) -> Plan:
    """The CEO may move an issue to another task, but neither lose one by rewording a task nor name one to close."""
    issues = {planned.id.lower(): planned.issue for planned in current}
    claimed = {planned.issue for planned in plan.tasks} & set(issues.values()) - {None}

    def issue_of(planned: PlannedTask) -> int | None:
        own = issues.get(planned.id.lower())
        return planned.issue if planned.issue in claimed else None if own in claimed else own

    return replace(plan, tasks=tuple(replace(planned, issue=issue_of(planned)) for planned in plan.tasks))


def fit(tasks: Mapping[str, Task], plan: Plan, basis: Collection[str] | None = None) -> Variation:
    """`basis` names the tasks that the plan's author knew of, if the run may have moved on since."""
    if not tasks:
        return Variation(tasks=list(plan.tasks), added=list(plan.tasks), left=list(plan.tasks))
    return _Fitting(tasks, plan, basis).run()


class _Fitting:
    def __init__(self, tasks: Mapping[str, Task], plan: Plan, basis: Collection[str] | None) -> None:
        self.old, self.plan, self.result = tasks, plan, Variation()
        self.gone = {task.id for task in tasks.values() if is_dropped(task)}
        self.known = tasks.keys() - self.gone if basis is None else set(basis)
        self.new: dict[str, PlannedTask] = {}
        self.means: dict[str, tuple[str, ...]] = {}  # what an id in the plan's `after` now stands for
        self.follows: dict[str, str] = {}
        self.fresh = _fresh_ids([*tasks, *(planned.id for planned in plan.tasks)])

    def run(self) -> Variation:
        result = self.result
        by_id = {name.lower(): task for name, task in self.old.items()}
        for planned in self.plan.tasks:
            if task := by_id.get(planned.id.lower()):
                self.means[planned.id] = (task.id,)
                self._meet(task, replace(planned, id=task.id), planned.id)
            else:
                self.new[planned.id] = planned
        self._compare()
        unlisted = [task for task in self.old.values() if task.id not in self.new]
        joined = [task for task in unlisted if self._leave_out(task)]
        # A phase stands where its first task does, so a task that the plan leaves out must not move one.
        named = [planned.phase for planned in self.plan.tasks] + [task.plan.phase for task in joined]
        listed = set(named)
        done = [task.plan.phase for task in unlisted if is_final(task) and task.plan.phase not in listed]
        place = {phase: number for number, phase in enumerate(dict.fromkeys(done + named))}
        late = {task.id for task in joined}
        early = [task.plan for task in unlisted if task.id not in late]
        everything = [*early, *self.new.values(), *(task.plan for task in joined)]
        result.tasks = sorted(everything, key=lambda planned: place.get(planned.phase, len(place)))
        over = {task.id for task in self.old.values() if task.settled} | {task.id for task in result.dropped}
        over -= {planned.id for planned in result.added}
        result.left = [planned for planned in result.tasks if planned.id not in over]
        if cycle := find_cycle(result.left):
            raise Conflict(f"With the tasks that the run has now, the plan has a cycle: {' → '.join(cycle)}.")
        staying = {planned.id for planned in result.left}
        before = chain.from_iterable(phases([task.plan for task in self.old.values()]).values())
        result.reordered = [task.id for task in before if task.id in staying] != [
            planned.id for planned in result.left if planned.id in self.old
        ]
        return result

    def _meet(self, task: Task, planned: PlannedTask, written_as: str) -> None:
        """The plan names a task that the run has."""
        remark = self.result.remarks.append
        same = planned in (task.plan, _without(task.plan, self.gone))
        if is_dropped(task) and (same or task.id in self.known):
            remark(f"{task.id} has been dropped, and stays so. Give it a new id to have it done after all.")
            self.new[task.id] = task.plan
        elif same:
            self.new[task.id] = task.plan
        elif task.id not in self.known and not (is_dropped(task) and task.started is None):
            name = next(self.fresh)
            remark(f"Another task has the id {task.id}, so “{planned.title}” is added as {name}.")
            self.new[name], self.means[written_as] = replace(planned, id=name), (name,)
        elif is_final(task):
            self.new[task.id] = task.plan
            if brief_differs(task.plan, planned):
                name = next(self.fresh)
                remark(f"{task.id} has merged and is not touched, so the change to it is added as {name}.")
                self.new[name], self.means[written_as] = replace(planned, id=name), (task.id, name)
                self.follows[name] = task.id
        elif task.started is not None and planned.role != task.plan.role:
            remark(f"{task.id} has begun, so it stays with {task.plan.role}. To reassign it, drop it and add it anew.")
            self.new[task.id] = replace(planned, role=task.plan.role)
        else:
            self.new[task.id] = planned

    def _compare(self) -> None:
        for name, planned in self.new.items():
            task = self.old.get(name)
            if not (task and planned is task.plan):
                after = [meant for other in planned.after for meant in self.means.get(other, (other,))]
                if name in self.follows and after:
                    after.append(self.follows[name])
                self.new[name] = planned = replace(planned, after=tuple(dict.fromkeys(after)))
            if task is None or (is_dropped(task) and planned != task.plan):
                self.result.added.append(planned)
            elif planned != task.plan:
                self.result.changed.append((task, planned))

    def _leave_out(self, task: Task) -> bool:
        """Whether the task goes on although the plan does not name it."""
        if is_dropped(task) or is_final(task):
            return False
        if task.id in self.known:
            self.result.dropped.append(task)
            return False
        self.result.remarks.append(f"{task.id} was added after this plan was written, and is kept.")
        return True


def _without(planned: PlannedTask, gone: Collection[str]) -> PlannedTask:
    return replace(planned, after=tuple(other for other in planned.after if other not in gone))


def _fresh_ids(taken: Iterable[str]) -> Iterator[str]:
    used = {name.upper() for name in taken}
    return (f"T{number}" for number in count(1) if f"T{number}" not in used)
