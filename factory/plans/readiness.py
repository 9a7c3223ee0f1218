"""The ready gate: what a valid plan from the CEO still lacks before a person should spend time on it."""

import posixpath
from collections.abc import Collection, Iterator, Sequence

from factory.model.order import Unmet, in_order
from factory.model.plan import Plan, PlannedTask

MOST_FILES = 12
MOST_CRITERIA = 12
MOST_COLLISIONS = 10
_DOCUMENTS = (".md", ".markdown", ".rst", ".txt", ".adoc", ".org", ".tex", ".bib")


def shortcomings(plan: Plan, has_check: bool, reviewed: bool = False, only: Collection[str] | None = None) -> list[str]:
    """Reasons to send the plan back, worded for the CEO.

    `has_check`: the project has a check of its own. `reviewed`: a reviewer judges criteria, which is enough for a
    document. A variation answers `only` for the tasks that it adds or changes.
    """
    judged = {task.id for task in plan.tasks} if only is None else set(only)
    tasks = [task for task in plan.tasks if task.id in judged]
    phased = len(tasks) > 1 if only is None else any(task.phase for task in plan.tasks)
    lacking = {
        "Give a phase to": [task for task in tasks if not task.phase and phased],
        "Give acceptance criteria to": [task for task in tasks if not task.criteria],
        "List the files that will be created or changed by": [task for task in tasks if not task.files],
        f"Split each task with over {MOST_FILES} files or {MOST_CRITERIA} criteria:": [
            task for task in tasks if len(task.files) > MOST_FILES or len(task.criteria) > MOST_CRITERIA
        ],
        "The project has no check. Let a first task create one, and give a check command to": [
            task for task in tasks if not (task.check or has_check or (reviewed and _is_document(task)))
        ],
    }
    reasons = [
        f"{advice} {Unmet(tuple(task.id for task in found[:20]), len(found))}."
        for advice, found in lacking.items()
        if found
    ]
    collisions = (found for found in _collisions(plan.tasks) if not judged.isdisjoint(found[:2]))
    for number, (first, second, path) in enumerate(collisions):
        if number == MOST_COLLISIONS:
            return [*reasons, "More tasks share a file and have no order."]
        reasons.append(f"{first} and {second} both change {path} and could run at once. Put one after the other.")
    return reasons


def _is_document(task: PlannedTask) -> bool:
    return bool(task.files) and all(path.lower().endswith(_DOCUMENTS) for path in task.files)


def _collisions(tasks: Sequence[PlannedTask]) -> Iterator[tuple[str, str, str]]:
    """In an order of work, the tasks on one file are all ordered if each waits for the one before it."""
    by_id = {task.id: task for task in tasks}
    bit = {task.id: 1 << index for index, task in enumerate(tasks)}
    behind: dict[str | int, int] = {}  # for each node, itself and every task it waits for, as bits
    last: dict[str, str] = {}
    for node, needs in in_order(tasks):
        behind[node] = bit[node] if isinstance(node, str) else 0
        for other in needs:
            behind[node] |= behind[other]
        if isinstance(node, str):
            clashes: dict[str, str] = {}
            for path in map(posixpath.normpath, by_id[node].files):
                if path in last and not behind[node] & bit[last[path]]:
                    clashes.setdefault(last[path], path)
                last[path] = node
            yield from ((earlier, node, path) for earlier, path in clashes.items())
