"""The plain text on which a person decides a plan."""

from collections.abc import Sequence
from textwrap import indent

from factory.model.order import phases, waves
from factory.model.plan import PlannedTask
from factory.model.task import Task
from factory.policy.variation import Variation, brief_differs
from factory.reports.words import counted, shortened
from factory.views.costs import money
from factory.views.estimate import Estimate


def headline(run: str, goal: str, variation: Variation, first: bool) -> str:
    if first:
        return f"Approve the plan for “{shortened(goal, 120)}”? {counted(len(variation.tasks), 'task')}"
    counts = {"added": len(variation.added), "changed": len(variation.changed), "dropped": len(variation.dropped)}
    parts = [f"{count} {what}" for what, count in counts.items() if count] + ["reordered"] * variation.reordered
    return f"Approve the change to the plan of {run}? {', '.join(parts) or 'It changes no task'}"


def whole_plan(tasks: Sequence[PlannedTask]) -> str:
    return "\n\n".join(
        "\n".join([phase or "Tasks", *(indent(_task(task), "  ") for task in members)])
        for phase, members in phases(tasks).items()
    )


def difference(variation: Variation) -> str:
    lines = [f"+ {_task(task, with_phase=True)}" for task in variation.added]
    lines += [f"~ {_change(task, planned)}" for task, planned in variation.changed]
    for task in variation.dropped:
        lines.append(f"- {task.id} {task.plan.title}")
        if task.started is not None:
            lines.append("    It has begun: its worker is stopped, and its work does not merge.")
    lines += ["The tasks are put in a new order."] * variation.reordered
    return "\n".join([*lines, *variation.remarks]) or "No task changes."


def order_of_work(tasks: Sequence[PlannedTask]) -> str:
    steps = [f"  {number}. {', '.join(wave)}" for number, wave in enumerate(waves(tasks), 1)]
    return "\n".join(["Order of work (the tasks on one line can run side by side)", *steps]) if steps else ""


def checking(check: str, setup: str, is_set: bool, reviews: Sequence[str]) -> str:
    if check:
        source = "set in the project's settings" if is_set else "proposed from what the project uses"
        text = f"Check: {check}{f', after {setup}' if setup else ''} ({source})"
    else:
        text = "Check: the project has none yet, so each task relies on its own"
    return f"{text}\nReviews: {', '.join(reviews) or 'none'}"


def cost(estimate: Estimate | None, tasks: int) -> str:
    if estimate is None:
        return "Estimated cost: unknown, since no priced task has merged in this project yet"
    past = counted(estimate.sample, "merged task")
    return f"Estimated cost: about {money(estimate.dollars)} for {counted(tasks, 'task')}, judging by {past}"


def still_lacking(reasons: Sequence[str]) -> str:
    heading = "This plan was sent back, and these points were not mended:"
    return "\n".join([heading, *(f"  ! {reason}" for reason in reasons)]) if reasons else ""


def _task(task: PlannedTask, with_phase: bool = False) -> str:
    about = [task.phase * with_phase, task.role, f"after {', '.join(task.after)}" * bool(task.after)]
    body = [task.description, f"Files: {', '.join(task.files)}" * bool(task.files)]
    body += [f"Its own check: {task.check}" * bool(task.check), *(f"Done when: {text}" for text in task.criteria)]
    lines = [f"{task.id} {task.title} ({', '.join(filter(None, about))})"]
    return "\n".join(lines + [indent(part, "    ") for part in body if part])


def _change(task: Task, planned: PlannedTask) -> str:
    lines = [
        f"{name}: {_shown(before)} → {_shown(after)}"
        for name in PlannedTask.__struct_fields__
        if (before := getattr(task.plan, name)) != (after := getattr(planned, name))
    ]
    if task.started is not None and brief_differs(task.plan, planned):
        lines.append("It has begun: its worker keeps its work and is given the new brief, and it is checked again.")
    elif task.started is not None:
        lines.append("It has begun, and carries on.")
    return "\n".join([f"{task.id} {task.plan.title}", *(indent(line, "    ") for line in lines)])


def _shown(value: object) -> str:
    return ("; ".join(value) if isinstance(value, tuple) else "" if value is None else str(value)) or "none"
