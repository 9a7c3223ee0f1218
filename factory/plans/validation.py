"""What every plan must satisfy, whoever wrote it."""

import re
from collections.abc import Collection, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

import msgspec

from factory.errors import BadInput
from factory.model.order import find_cycle
from factory.model.plan import Plan
from factory.settings.shapes import did_you_mean
from factory.settings.shell_command import typesetting_fault

MAX_TASKS = 10_000
MAX_DEPENDENCIES = 200_000
MAX_BYTES = 5_000_000
SAFE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")  # ids go into branch and folder names


class PlanError(BadInput):
    """A fault at a line of a written plan."""

    def __init__(self, source: str, line: int, cause: str) -> None:
        super().__init__(f"{source}:{line}: {cause}")
        self.line = line
        self.cause = cause


class LineFault(Exception):
    """Becomes a `PlanError` once the source is known. Its arguments are the line and the cause."""


class Fault(NamedTuple):
    cause: str
    task: int | None = None  # an index into the plan's tasks
    field: str = ""


def validate(plan: Plan, roles: Collection[str]) -> None:
    """Raises `BadInput` with the first ten faults, so that one more try can mend them all."""
    if found := [fault.cause for fault in islice(faults(plan, roles), 10)]:
        raise BadInput("\n".join(found))


def quoted(text: str) -> str:
    """Short and on one line, for an error message."""
    shown = "".join(char if char.isprintable() else " " for char in text[:60])
    return f'"{shown}…"' if len(text) > 60 else f'"{shown}"'


def faults(plan: Plan, roles: Collection[str]) -> Iterator[Fault]:
    if too_big := _past_limits(plan):
        yield too_big
        return
    if not plan.tasks:
        yield Fault("The plan is empty: it has no tasks.")
    ids, seen = {task.id for task in plan.tasks}, set()
    for index, task in enumerate(plan.tasks):
        name = task.id if SAFE_ID.fullmatch(task.id) else quoted(task.id)
        if name != task.id:
            rule = "up to 40 letters, digits, - and _, starting with a letter or digit"
            yield Fault(f"The id {name} cannot name a branch. Use {rule}.", index, "id")
        elif task.id.lower() == "ceo":
            yield Fault(f"The id {name} is the CEO's own. Choose another.", index, "id")
        elif task.id.lower() in seen:
            yield Fault(f"Duplicate id {name}: an earlier task has it, in this or another letter case.", index, "id")
        seen.add(task.id.lower())
        if not task.title.strip():
            yield Fault(f"{name} has no title.", index)
        if any("\0" in text for text in (task.title, task.description, task.check, *task.files, *task.criteria)):
            yield Fault(f"{name} holds a NUL character.", index)
        if fault := typesetting_fault(task.check):
            yield Fault(f"The check of {name} {fault}", index, "check")
        if task.role not in roles:
            advice = f"{did_you_mean(task.role, roles)} The roles that do tasks are: {', '.join(roles)}."
            advice += " `factory settings add-role NAME` adds one."
            yield Fault(f"{name} has the unknown role {quoted(task.role)}.{advice}", index, "role")
        for other in task.after:
            if other not in ids:
                yield Fault(f"{name} has the unknown dependency {quoted(other)}: no task has that id.", index, "after")
    if len(ids) == len(plan.tasks) and (cycle := find_cycle(plan.tasks)):
        yield _cycle(plan, cycle)


def _past_limits(plan: Plan) -> Fault | None:
    if len(plan.tasks) > MAX_TASKS:
        return Fault(f"The plan is over the limit of {MAX_TASKS:,} tasks.", MAX_TASKS)
    if sum(len(task.after) for task in plan.tasks) > MAX_DEPENDENCIES:
        return Fault(f"The plan is over the limit of {MAX_DEPENDENCIES:,} dependencies.")
    try:
        # Twice the limit on text, so that field names and escapes never tip a written plan over.
        if len(msgspec.json.encode(plan)) > 2 * MAX_BYTES:
            return Fault("The plan is over the limit of 10 MB, as JSON.")
    except UnicodeEncodeError:
        return Fault("The plan holds characters that are not valid Unicode.")
    return None


def _cycle(plan: Plan, cycle: list[str]) -> Fault:
    index = {task.id: number for number, task in enumerate(plan.tasks)}
    implied = [(one, other) for one, other in pairwise(cycle) if not plan.tasks[index[one]].after]
    shown = cycle if len(cycle) <= 12 else [*cycle[:10], "…", cycle[-1]]
    cause = f"Dependency cycle: {' → '.join(shown)} (each waits for the next)."
    for one, other in implied[:1]:
        cause += f" {one} has no after, so it waits for all earlier phases, and with them for {other}."
    return Fault(cause, min(index[one] for one in cycle if plan.tasks[index[one]].after), "after")
