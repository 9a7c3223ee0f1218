"""What should be running, given the state. The engine starts what is missing and cancels the rest.

So recovery needs no code of its own: after a crash the same state asks for the same jobs, and each is safe to repeat.
"""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from factory.model.message import CEO
from factory.model.task import ENDED, Stage
from factory.policy.queue import places
from factory.policy.schedule import is_held_up, is_planning, ready
from factory.policy.state import State

_UNDER_WAY = (Stage.WORKING, Stage.COMMITTING, Stage.VERIFYING, Stage.QUEUED)


class Do(StrEnum):
    PLAN = "plan"
    CONVERSE = "converse"  # the CEO answers a message
    ATTEND = "attend"  # keep a task's pi open, and pass on what is said
    COMMIT = "commit"
    VERIFY = "verify"
    STACK = "stack"
    CHECK = "check"
    LAND = "land"
    UNBLOCK = "unblock"
    CLEAR = "clear"


class Job(NamedTuple):
    do: Do
    subject: str  # a run, a task as R1/T2, or a message
    stamp: str = ""  # what the job depends on; when that changes, it is another job


def wanted(state: State, watched: Collection[str] = ()) -> list[Job]:
    jobs = [
        Job(Do.PLAN, run.id, str(run.round))
        for run in state.runs.values()
        if is_planning(state, run) and not run.stopped
    ]
    jobs += [Job(Do.CONVERSE, message.id) for message in state.messages_to(CEO)[:1]]
    attended = _attended(state, watched)
    for task in state.all_tasks():
        if state.runs[task.run].stopped and task.key not in watched:
            continue
        if task.obstacle:
            jobs.append(Job(Do.UNBLOCK, task.key, task.obstacle))
            continue
        if task.key in attended:
            jobs.append(Job(Do.ATTEND, task.key, str(task.turn)))
        if task.stage is Stage.COMMITTING:
            jobs.append(Job(Do.COMMIT, task.key))
        elif task.stage is Stage.VERIFYING:
            jobs.append(Job(Do.VERIFY, task.key, task.commit))
        elif task.stage in ENDED and not task.cleared and task.key not in attended:
            jobs.append(Job(Do.CLEAR, task.key))
    for task, behind, candidate, first in places(state):
        if candidate is None:
            jobs.append(Job(Do.STACK, task.key, behind or ""))
        elif candidate.verdict is None:
            jobs.append(Job(Do.CHECK, task.key, candidate.commit))
        elif first:
            jobs.append(Job(Do.LAND, task.key, candidate.onto))
    return jobs


def _attended(state: State, watched: Collection[str]) -> set[str]:
    """Those at work or watched, and a few more: just finished, in case they come back, or next, started ahead."""
    keys = set(watched)
    checking, upcoming = [], []
    for run in state.runs.values():
        tasks = state.tasks[run.id].values()
        under_way = [task for task in tasks if task.stage in _UNDER_WAY]
        keys.update(task.key for task in under_way if task.stage in (Stage.WORKING, Stage.COMMITTING))
        checking += [task for task in under_way if task.stage in (Stage.VERIFYING, Stage.QUEUED)]
        if run.moving and not (run.paused or state.brake or state.over_cap or is_held_up(state, run)):
            upcoming += ready(tasks, also_settled=(task.id for task in under_way))
    checking.sort(key=lambda task: -(task.started or 0))
    return keys.union(task.key for task in checking[: state.workers] + upcoming[: state.workers])
