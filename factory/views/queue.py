"""The changes that are on their way to the main line."""

from msgspec import Struct

from factory.model.decision import Decision, Kind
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
    commit: str  # on the main line once it has merged, and until then on its branch
    ended: float | None
    approval: Decision | None = None  # what waits for the person to approve or reject it

    @property
    def key(self) -> str:
        return f"{self.run}/{self.task}"


def queue(record: Reader) -> list[QueueLine]:
    """The merge queue in order, and then every other task that has a branch."""
    tasks = record.bodies(Task, "SELECT body FROM tasks WHERE NOT cleared AND stage NOT IN (?, ?)", *ENDED)
    tasks.sort(key=lambda task: (task.stage is not Stage.QUEUED, task.ticket, task.position))
    approvals = {f"{one.run}/{one.task}": one for one in record.open_decisions() if one.kind is Kind.MERGE}
    branched = (task for task in tasks if task.base)
    return [_line(task, place, approvals.get(task.key)) for place, task in enumerate(branched, 1)]


def merged(record: Reader, limit: int = 30) -> list[QueueLine]:
    """The tasks that merged last, newest first."""
    events = record.events("kind = 'task.merged' ORDER BY id DESC LIMIT ?", max(0, limit))
    tasks = map(record.task, dict.fromkeys(f"{event.run}/{event.task}" for event in events))
    return [_line(task) for task in tasks if task.stage is Stage.MERGED]


def _line(task: Task, place: int | None = None, approval: Decision | None = None) -> QueueLine:
    return QueueLine(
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
        commit=task.landed[-1] if task.stage is Stage.MERGED and task.landed else task.commit,
        ended=task.ended,
        approval=approval,
    )
