"""The state of a task as people and scripts see it."""

from collections.abc import Sequence
from enum import StrEnum

from factory.model.order import unmet
from factory.model.task import Stage, Task


class TaskState(StrEnum):
    PENDING = "pending"
    BLOCKED = "blocked"
    WORKING = "working"
    CHECKING = "checking"
    MERGING = "merging"
    HELD = "held"
    FAILED = "failed"
    MERGED = "merged"
    DROPPED = "dropped"


_SHOWN = {
    Stage.PENDING: TaskState.PENDING,
    Stage.WORKING: TaskState.WORKING,
    Stage.COMMITTING: TaskState.CHECKING,
    Stage.VERIFYING: TaskState.CHECKING,
    Stage.QUEUED: TaskState.MERGING,
    Stage.OBSTRUCTED: TaskState.BLOCKED,
    Stage.HELD: TaskState.HELD,
    Stage.FAILED: TaskState.FAILED,
    Stage.MERGED: TaskState.MERGED,
    Stage.DROPPED: TaskState.DROPPED,
}
_UNDER_WAY = (TaskState.WORKING, TaskState.CHECKING, TaskState.MERGING)


def statuses(
    tasks: Sequence[Task], provider_is_down: bool, stopped: bool = False
) -> list[tuple[TaskState, str | None]]:
    """Each task's state and reason, in the order given, which must be the plan's."""
    waiting = unmet([task.plan for task in tasks], {task.id for task in tasks if task.settled})

    def status(task: Task) -> tuple[TaskState, str | None]:
        if task.obstacle:
            return TaskState.BLOCKED, task.obstacle
        if stopped and _SHOWN[task.stage] in _UNDER_WAY:
            return TaskState.BLOCKED, "stopped"
        if task.stage is Stage.PENDING and task.started is None and task.id in waiting:
            return TaskState.BLOCKED, f"needs {waiting[task.id]}"
        if task.stage is Stage.PENDING and provider_is_down:
            return TaskState.BLOCKED, "waits for the model provider"
        if task.stage is Stage.QUEUED and not task.verified and not (task.candidate and task.candidate.verdict):
            return TaskState.CHECKING, None
        return _SHOWN[task.stage], (task.reason or None) if task.stage in (Stage.HELD, Stage.FAILED) else None

    return [status(task) for task in tasks]
