"""Who is working, who has finished and what is next, read from the record."""

from collections.abc import Iterable

from msgspec import Struct

from factory.model.decision import Decision, Kind
from factory.model.message import FACTORY, Delivery, Message
from factory.model.run import RunState
from factory.model.task import Extent
from factory.record.reader import Reader
from factory.views.outcome import TaskLine, outcome

MOST_FINISHED = 50
_REPORTED = {"working": "working", "failed": "errored", "merged": "done", "dropped": "done"}


class Worker(Struct, frozen=True):
    key: str  # as R1/T2
    task: TaskLine
    extent: Extent  # as last committed
    asked: Decision | None
    queued: int  # messages that it has yet to read

    @property
    def is_writing(self) -> bool:
        """Whether its folder may hold more than was last committed."""
        return self.task.branch is not None and self.task.state in ("working", "pending")

    @property
    def agent_state(self) -> str:
        """In the words of TUIOS."""
        return "needs_input" if self.asked and self.task.state != "failed" else _REPORTED.get(self.task.state, "idle")

    @property
    def is_asking(self) -> bool:
        return self.asked is not None and self.asked.kind is Kind.QUESTION


class Crew(Struct, frozen=True):
    busy: list[Worker]
    finished: list[Worker]  # the latest first
    waiting: list[TaskLine]  # have not begun; those that are ready come first
    runs: dict[str, RunState | None]

    def by_key(self) -> dict[str, Worker]:
        return {worker.key: worker for worker in (*self.busy, *self.finished)}


def read_crew(record: Reader, in_slots: Iterable[str]) -> Crew:
    """Of every open run and the latest, and whoever else is in a slot."""
    query = "SELECT id FROM runs WHERE state != ? OR number = (SELECT max(number) FROM runs) ORDER BY number"
    recent, shown = [run for (run,) in record.rows(query, RunState.FINISHED)], set(in_slots)
    found = {run: outcome(record, run) for run in dict.fromkeys((*recent, *(key.partition("/")[0] for key in shown)))}
    lines = {f"{run}/{task.id}": (run, task) for run, result in found.items() for task in result.tasks}
    tasks = {key: task for key, (run, task) in lines.items() if run in recent or key in shown}
    asked = {f"{decision.run}/{decision.task}": decision for decision in reversed(record.open_decisions())}
    unread = [
        message.to
        for message in record.bodies(Message, "SELECT body FROM messages WHERE open")
        if message.delivery is Delivery.QUEUED and message.sender != FACTORY
    ]

    def worker(key: str) -> Worker:
        return Worker(key, tasks[key], record.task(key).extent, asked.get(key), unread.count(key))

    left = {key: task for key, task in tasks.items() if task.state not in ("merged", "dropped")}
    begun = [key for key, task in left.items() if task.started or task.state == "working"]
    ended = [key for key, task in tasks.items() if task.started and key not in left]
    ended.sort(key=lambda key: tasks[key].ended or 0)
    waiting = [task for task in left.values() if not task.started and task.state != "working"]
    return Crew(
        busy=sorted(map(worker, begun), key=lambda one: one.task.state != "working" and not one.is_asking),
        finished=[worker(key) for n, key in enumerate(reversed(ended)) if n < MOST_FINISHED or key in shown],
        waiting=sorted(waiting, key=lambda task: task.state != "pending"),
        runs={run: result.state for run, result in found.items()},
    )
