"""Rules for a task's pull request: what it shows, and what follows from people's doings there."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from factory.model.decision import Kind
from factory.model.message import PERSON
from factory.model.pull import PULL, UNFINISHED, TaskPull
from factory.model.task import ENDED, Stage, Task
from factory.model.verdict import Verdict
from factory.policy import queue
from factory.policy.moves import APPROVE_OR_REJECT, hold, withdraw
from factory.policy.state import Draft

WAITS_FOR_FORGE = "waits for the forge: "
MIXED = "mixed merge"  # facts by task: it was merged by hand along with commits that are not its own
IN_QUEUE = (Stage.QUEUED, Stage.OBSTRUCTED)
# While a worker or a reviewer has the task, a merge or a close by hand is left until they have finished.
AT_REST = (*IN_QUEUE, Stage.HELD, Stage.FAILED, *ENDED)


class Status(NamedTuple):
    verdict: Verdict | None
    text: str

    @property
    def digest(self) -> str:
        """Stored in place of the text, which redaction might change."""
        return str(zlib.crc32(ascii(self.text).encode()))


PASSED = Status(Verdict.PASS, "Checked as it is, on the latest work")


def status_of(task: Task) -> Status | None:
    """None until its change has been judged. Only a merge posts a success, as that lets anyone merge."""
    if task.commit == task.base or task.stage in ENDED:
        return None
    if task.stage in IN_QUEUE:
        return Status(None, "In the merge queue")
    if task.verdict is None or task.aside or task.stage is Stage.VERIFYING:
        return None
    if task.verdict is Verdict.PASS:
        return Status(None, task.reason) if task.reason else None
    return Status(task.verdict, task.reason or "Sent back to its worker")


def needs_showing(task: Task, pull: TaskPull | None) -> bool:
    """One that has passed in the queue is left to its merge, which saves a push."""
    passed = task.stage is Stage.QUEUED and task.candidate and task.candidate.verdict is Verdict.PASS
    if (status := status_of(task)) is None or passed:
        return False
    if pull is None or pull.base != task.commit:
        return True
    if pull.state != "open":
        return task.stage in IN_QUEUE  # the person has asked for it again
    return pull.shown != status.digest and not (pull.shown == PASSED.digest and task.stage in IN_QUEUE)


def is_withheld(task: Task, pull: TaskPull) -> bool:
    """It has passed, and the forge would not merge it."""
    return task.stage is Stage.OBSTRUCTED and pull.state == "open" and pull.shown == PASSED.digest


def noted(draft: Draft, key: str, pull: TaskPull) -> None:
    draft.remember(PULL, key, pull)
    draft.remember(UNFINISHED, key, True)


def opened(draft: Draft, task: Task, pull: TaskPull) -> None:
    noted(draft, task.key, pull)
    draft.log(task, "pull.opened", f"#{pull.number} {pull.url}")


def finished(draft: Draft, task: Task, pull: TaskPull) -> None:
    draft.remember(PULL, task.key, pull)
    draft.remember(UNFINISHED, task.key, None)
    if pull.number:
        draft.log(task, f"pull.{pull.state}", f"#{pull.number} {pull.url}")


def commented(draft: Draft, key: str, pull: TaskPull, texts: Sequence[str]) -> None:
    """Stored with the message, so that no remark is passed on twice. The task does not merge until it is read.

    It never answers the worker's open question, which its author has not seen.
    """
    noted(draft, key, pull)
    if (task := draft.task(key)).stage not in ENDED:
        message = draft.send(key, "\n\n".join(texts), PERSON)
        draft.log(draft.put(task, candidate=None), "message.queued", f"{message.id} from the forge: {message.text}")


def closed_by_hand(draft: Draft, key: str, pull: TaskPull) -> None:
    task, what = draft.task(key), f"its pull request #{pull.number} was closed by hand"
    noted(draft, key, replace(pull, state="closed", by_hand=True))
    draft.log(task, "pull.closed_by_hand", what)
    if task.stage in IN_QUEUE:  # any other already waits for a decision
        hold(draft, task, Kind.MERGE, f"{what}; approving reopens and merges it", options=APPROVE_OR_REJECT)


def merged_there(draft: Draft, key: str, pull: TaskPull, commit: str, head: str) -> None:
    """The forge has merged the branch at `head` as `commit`. Only the very commit that passed counts as checked."""
    task = draft.task(key)
    checked = bool(pull.onto) and commit == pull.commit
    noted(draft, key, replace(pull, state="merged", by_hand=not checked))
    if commit in task.landed:
        return
    if head != pull.commit:
        draft.remember(MIXED, key, True)
    if not checked:
        text = f"#{pull.number} was merged by hand as {commit[:7]}, which the factory has not checked"
        draft.log(task, "task.merged_by_hand", text)
    if task.commit != pull.base and task.stage not in ENDED:
        # Its worker has changed it since. The rest goes through check and merge, in a new pull request.
        draft.put(task, landed=(*task.landed, commit), candidate=None)
        return
    withdraw(draft, task, "its pull request was merged")
    queue.merged(draft, key, commit, checked)
