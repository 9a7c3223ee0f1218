"""The changes that are on their way to the main line."""

from msgspec import Struct

from factory.model.task import ENDED, Stage, Task
from factory.model.verdict import Verdict
from factory.record.reader import Reader


class QueueLine(Struct, frozen=True, kw_only=True):
    run: str
    task: str
    title: str
    stage: Stage
    place: int | None  # in the merge queue, from 1
    branch: str
    onto: str | None  # the commit that its candidate stands on
    verdict: Verdict | None  # of that candidate
    reason: str
    added: int
    removed: int


def queue(record: Reader) -> list[QueueLine]:
    """The merge queue in order, and then every other task that has a branch."""
    tasks = record.bodies(Task, "SELECT body FROM tasks WHERE NOT cleared AND stage NOT IN (?, ?)", *ENDED)
    tasks.sort(key=lambda task: (task.stage is not Stage.QUEUED, task.ticket, task.position))
    return [
        QueueLine(
            run=task.run,
            task=task.id,
            title=task.plan.title,
            stage=task.stage,
            place=place if task.stage is Stage.QUEUED else None,
            branch=task.branch,
            onto=task.candidate.onto if task.candidate else None,
            verdict=task.candidate.verdict if task.candidate else None,
            reason=task.obstacle or task.reason,
            added=task.extent.added,
            removed=task.extent.removed,
        )
        for place, task in enumerate((task for task in tasks if task.base), 1)
    ]
