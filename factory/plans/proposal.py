"""The CEO's one way to make or change a plan."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec

from factory.errors import BadInput
from factory.model.agent import Tool
from factory.model.plan import Plan, PlannedTask, default_among
from factory.plans.draft import role_key
from factory.plans.validation import quoted, validate
from factory.settings.shapes import did_you_mean


def _text(description: str) -> dict[str, Any]:
    return {"type": "string", "description": description}


def _texts(description: str) -> dict[str, Any]:
    return {"type": "array", "items": {"type": "string"}, "description": description}


_TASK = {
    "id": _text("T1, T2, …"),
    "title": _text("One line"),
    "phase": _text("Phases run in the order of their first tasks"),
    "role": _text("One of the project's roles"),
    "description": _text("All that a worker needs, who has not seen this conversation"),
    "after": _texts("Ids it waits for. If empty, it waits for all earlier phases"),
    "files": _texts("Paths it will create or change"),
    "criteria": _texts("What must be true when it is done; each can be verified"),
    "check": _text("Optional shell command that exits 0 when it is done, run as well as the project's check"),
    "priority": {"type": "integer", "description": "Optional. Of the tasks that are ready, the highest starts first"},
}

PROPOSE_PLAN = Tool(
    name="propose_plan",
    description="Propose the whole plan, for the person to approve. Tasks that share a file need an order.",
    parameters={
        "type": "object",
        "properties": {
            "goal": _text("One line"),
            "summary": _text("Optional words for the person: where things stand, and why this plan"),
            # Only what has no default is required; the ready gate asks for the rest, with reasons.
            "tasks": {"type": "array", "items": {"type": "object", "properties": _TASK, "required": ["id", "title"]}},
        },
        "required": ["goal", "tasks"],
    },
    ends_turn=True,
)


class _Proposal(msgspec.Struct):
    goal: str
    tasks: list[dict[str, Any]]
    notes: str | None = None


def plan_from_proposal(
    arguments: Mapping[str, Any],
    roles: Collection[str],
    current: Sequence[PlannedTask] = (),
    merged: Collection[str] = (),
) -> Plan:
    """Raises `BadInput` with reasons that the model can act on.

    A task with the id and title of a `current` one keeps the fields that it leaves out. `merged` ones need no mention.
    """
    try:
        proposal = msgspec.convert(arguments, _Proposal)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadInput(f"The arguments must be {{goal: string, tasks: [objects]}}. {error}.") from None
    if not proposal.goal.strip():
        raise BadInput("The goal is empty. State it in one line.")
    existing = {task.id.lower(): task for task in current}
    tasks = [_task(given, index, existing, default_among(roles)) for index, given in enumerate(proposal.tasks)]
    tasks = _with_merged(tasks, [task for task in current if task.id in merged])
    ids, names = {task.id.lower(): task.id for task in tasks}, {role_key(role): role for role in roles}
    tidied = (
        msgspec.structs.replace(
            task,
            role=names.get(role_key(task.role), task.role),
            after=tuple(dict.fromkeys(ids.get(other.lower(), other) for other in task.after)),
        )
        for task in tasks
    )
    plan = Plan(goal=proposal.goal.strip(), tasks=tuple(tidied), notes=(proposal.notes or "").strip())
    validate(plan, roles)
    return plan


def _with_merged(tasks: list[PlannedTask], merged: list[PlannedTask]) -> list[PlannedTask]:
    """Each goes in with its phase, or else in front, so that the phases keep the order that the model gave them."""
    named = {task.id.lower() for task in tasks}
    if not (missing := [task for task in merged if task.id.lower() not in named]):
        return tasks
    known = named | {task.id.lower() for task in missing}
    missing = [
        msgspec.structs.replace(task, after=tuple(other for other in task.after if other.lower() in known))
        for task in missing
    ]
    place = {phase: number for number, phase in enumerate(dict.fromkeys(task.phase for task in tasks))}
    return sorted([*missing, *tasks], key=lambda task: place.get(task.phase, -1))


def _task(given: dict[str, Any], index: int, existing: Mapping[str, PlannedTask], usual_role: str) -> PlannedTask:
    # An ignored "depends_on" would run tasks in the wrong order.
    for key in given.keys() - set(PlannedTask.__struct_fields__):
        advice = did_you_mean(key, _TASK) or f" The fields are {', '.join(_TASK)}."
        raise BadInput(f"tasks[{index}] has the unknown field {quoted(key)}.{advice}")
    try:
        task = msgspec.convert({key: value for key, value in given.items() if value is not None}, PlannedTask)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadInput(f"tasks[{index}] does not fit the schema. {error}.") from None
    task = msgspec.structs.replace(
        task,
        id=task.id.strip(),
        title=" ".join(task.title.split()),
        phase=" ".join(task.phase.split()),
        role=(given.get("role") or "").strip() or usual_role,
        description=task.description.strip(),
        after=_entries(task.after),
        files=_entries(task.files),
        criteria=_entries(task.criteria),
        check=task.check.strip(),
    )
    if (old := existing.get(task.id.lower())) and old.title == task.title:
        stated = {key: getattr(task, key) for key, value in given.items() if value is not None and key != "id"}
        return msgspec.structs.replace(old, **stated)
    return task


def _entries(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(text.strip() for text in texts if text.strip())
