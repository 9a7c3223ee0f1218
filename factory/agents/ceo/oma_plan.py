"""What OMA's coordinator is told to write, and how that becomes a plan.

OMA's tasks have no phase, criteria, files or check, so the phase travels in `role` and the rest in `description`.
"""

import json
import re
from collections import Counter
from collections.abc import Collection
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal

import msgspec
from msgspec import Struct

from factory.agents.ceo.connection import ProviderError
from factory.errors import FactoryError
from factory.model.plan import Plan, PlannedTask, default_among

INSTRUCTIONS = """\
You are planning work on a project, which you can read with your tools. Each task goes to a worker who has a separate \
copy of the project, and is merged only when its checks pass. Keep tasks small. When two tasks change the same file, \
make one depend on the other. If the project has no check, make the first task create one. If the goal is too \
vague to plan, write just one task, titled "Question", whose whole description is what you need to ask the person.

Give every task a "role" key holding the name of its phase, and list the phases in order. A task with no "dependsOn" \
waits for all earlier phases. Never write "requires". End every "description" with these lines:

Files: the paths that it changes, separated by commas
Check: one shell command that verifies it (leave the line out if the project's check does)
Criteria:
- one acceptance criterion a line"""

PRIORITIES = {"low": -1, "normal": 0, "high": 1, "critical": 2}
_LABEL = re.compile(r"[-*#\s]*(files?|check|(?:acceptance )?criteria)\**\s*:(?:\*\*)?(.*)", re.IGNORECASE)
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+(?:\[[ xX]\]\s*)?(.*)")
_NOTHING = ("", "none", "n/a")


class InvalidPlan(FactoryError):
    """The coordinator wrote no usable plan, even after OMA had asked it to repair one."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"OMA's coordinator wrote no usable plan: {cause}")
        self.cause = cause


class Task(Struct, frozen=True, rename="camel"):
    title: str
    description: str
    id: str = ""  # OMA's; the model names dependencies by title
    assignee: str = ""
    depends_on: tuple[str, ...] = ()
    role: str = ""
    priority: Literal["low", "normal", "high", "critical"] = "normal"


class _Written(Task, frozen=True, forbid_unknown_fields=True, rename="camel"):
    requires: Any = None
    memory_scope: Any = None
    max_retries: Any = None
    retry_delay_ms: Any = None
    retry_backoff: Any = None
    verify: Any = None


class Failure(Struct, frozen=True, rename="camel"):
    message: str = ""
    kind: str = ""
    code: str = ""
    http_status: int = 0


class Answer(Struct, frozen=True):
    tasks: tuple[Task, ...] | None
    error: Failure | None
    output: str  # the model's last words
    calls: int


def read_answer(answer: Answer, goal: str, roles: Collection[str]) -> Plan:
    if answer.tasks:
        ids = {task.id: f"T{number}" for number, task in enumerate(answer.tasks, 1)}
        return Plan(goal=goal, tasks=tuple(_convert(task, ids, roles) for task in answer.tasks))
    error = answer.error or Failure("it has no tasks.", "validation")
    if error.code == "COORDINATOR_PLAN_INVALID":
        raise InvalidPlan(_diagnose(answer, roles) or error.message)
    if error.kind == "validation":
        raise InvalidPlan(error.message)
    # The CEO's conversation streams, and knows more of each provider's ways, so it may succeed where OMA cannot.
    if error.kind == "timeout":
        raise FactoryError("OMA does not stream, and the model took too long to answer in one piece.")
    if error.http_status in (400, 422):
        raise FactoryError(f"The provider refused OMA's request: {error.message}")
    raise ProviderError(f"The CEO's provider failed: {error.message}")


def question_in(plan: Plan) -> str | None:
    """The coordinator can answer only with tasks, so that is the form in which it asks."""
    task, *others = plan.tasks
    return task.description if not others and task.title.lower() == "question" else None


def _convert(task: Task, ids: dict[str, str], roles: Collection[str]) -> PlannedTask:
    text, found = split_description(task.description)
    files = (name.strip().strip("`") for line in found["files"] for name in line.split(","))
    return PlannedTask(
        id=ids[task.id],
        title=" ".join(task.title.split()),
        phase=" ".join(task.role.split()),
        role=task.assignee or default_among(roles),
        description=text,
        after=tuple(dict.fromkeys(ids[dependency] for dependency in task.depends_on)),
        files=tuple(name for name in files if name),
        criteria=tuple(found["criteria"]),
        # Of several, the last: the format puts it at the end, and an earlier one is prose.
        check=re.sub(r"^`+([^`]+)`+$", r"\1", found["check"][-1]) if found["check"] else "",
        priority=PRIORITIES[task.priority],
    )


def split_description(description: str) -> tuple[str, dict[str, list[str]]]:
    """The free text, and the values under each label."""
    text: list[str] = []
    found: dict[str, list[str]] = {"files": [], "check": [], "criteria": []}
    section, fenced = "", False
    for line in description.splitlines():
        fenced ^= line.lstrip().startswith("```")
        label = None if fenced else _LABEL.fullmatch(line)
        if label and section == "criteria" and _BULLET.fullmatch(line) and found[_section(label[1])]:
            label = None  # a criterion that happens to begin with "Check:"
        if label:
            section, value = _section(label[1]), label[2]
        elif section and (bullet := _BULLET.fullmatch(line)):
            value = bullet[1]
        else:
            section = "" if line.strip() else section
            text.append(line)
            continue
        if value.strip().lower().rstrip(".") not in _NOTHING:
            found[section].append(value.strip())
    return "\n".join([*text, *(f"Check: {prose}" for prose in found["check"][:-1])]).strip(), found


def _section(label: str) -> str:
    return {"file": "files", "acceptance criteria": "criteria"}.get(label.lower(), label.lower())


def _diagnose(answer: Answer, roles: Collection[str]) -> str | None:
    """OMA says only that a plan was invalid, so the cause is worked out from what the model wrote."""
    output = answer.output.strip()
    if not output:
        return f"its reply was empty{f' after {answer.calls} tool calls' if answer.calls else ''}."
    try:
        written = json.loads(output.removeprefix("```").removeprefix("json").removesuffix("```"))
        tasks = msgspec.convert(written, list[_Written])
    except msgspec.ValidationError as error:
        return f"its tasks have the wrong shape: {error}."
    except (ValueError, RecursionError):
        return f"its reply is not a JSON list of tasks: {output[:200]!r}."
    if not tasks:
        return "it has no tasks."
    titles = Counter(task.title.lower().strip() for task in tasks)
    for task in tasks:
        if titles[task.title.lower().strip()] > 1:
            return f"two tasks are called {task.title!r}."
        if task.assignee and task.assignee not in roles:
            return f"{task.title!r} is assigned to {task.assignee!r}, which is not one of {', '.join(roles)}."
        if unknown := [title for title in task.depends_on if title.lower().strip() not in titles]:
            return f"{task.title!r} depends on {unknown[0]!r}, which is not in the plan."
    spelled = {task.title.lower().strip(): task.title for task in tasks}
    try:
        graph = {task.title: [spelled[title.lower().strip()] for title in task.depends_on] for task in tasks}
        TopologicalSorter(graph).prepare()
    except CycleError as cycle:
        return f"its tasks form a cycle: {' → '.join(cycle.args[1])}."
    return None
