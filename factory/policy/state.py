"""The state that rules read, and the draft in which they change it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from factory.errors import NotFound
from factory.model.decision import Decision, Kind
from factory.model.event import Event
from factory.model.message import FACTORY, Delivery, Message
from factory.model.run import Run
from factory.model.task import Task
from factory.model.verdict import Evidence


@dataclass
class State:
    """Only what is still open. Finished runs stay in the record until somebody turns to them."""

    runs: dict[str, Run] = field(default_factory=dict)
    tasks: dict[str, dict[str, Task]] = field(default_factory=dict)  # by run, then by id in plan order
    decisions: dict[str, Decision] = field(default_factory=dict)
    messages: dict[str, Message] = field(default_factory=dict)
    counters: dict[str, int] = field(default_factory=dict)
    workers: int = 3
    brake: str = ""  # why nothing new may start in any run
    over_cap: str = ""  # says so, while the daily cap is reached

    def task(self, key: str) -> Task:
        run, _, name = key.partition("/")
        if name not in self.tasks.get(run, {}):
            raise NotFound(f"There is no task {key}.")
        return self.tasks[run][name]

    def all_tasks(self) -> Iterator[Task]:
        for tasks in self.tasks.values():
            yield from tasks.values()

    def decisions_on(self, task: Task, *kinds: Kind) -> list[Decision]:
        return [
            decision
            for decision in self.decisions.values()
            if (decision.run, decision.task) == (task.run, task.id) and (not kinds or decision.kind in kinds)
        ]

    def questions_of(self, task: Task) -> list[Decision]:
        """Its own, and those of others that it has asked too."""
        return self.decisions_on(task, Kind.QUESTION) + [self.decisions[echo.decision] for echo in task.echoes]

    def run_decisions(self, run: str, *kinds: Kind) -> list[Decision]:
        return [decision for decision in self.decisions.values() if decision.run == run and decision.kind in kinds]

    def messages_to(self, key: str, delivery: Delivery | None = None) -> list[Message]:
        return [m for m in self.messages.values() if m.to == key and delivery in (None, m.delivery)]


class Draft(State):
    """A copy of the state, and all that one rule changed in it. The record stores that in one transaction."""

    def __init__(self, state: State, now: float) -> None:
        tasks = {run: dict(tasks) for run, tasks in state.tasks.items()}
        decisions, messages, counters = dict(state.decisions), dict(state.messages), dict(state.counters)
        outside = state.workers, state.brake, state.over_cap
        super().__init__(dict(state.runs), tasks, decisions, messages, counters, *outside)
        self.now = now
        self.changed: dict[str, Run | Task | Decision | Message] = {}
        self.events: list[Event] = []
        self.evidence: list[tuple[Task, Evidence]] = []
        self.facts: list[tuple[str, str, object]] = []

    def settled(self) -> State:
        """The state that follows, once this draft is stored."""
        outside = self.workers, self.brake, self.over_cap
        return State(self.runs, self.tasks, self.decisions, self.messages, self.counters, *outside)

    def next(self, counter: str) -> int:
        self.counters[counter] = self.counters.get(counter, 0) + 1
        return self.counters[counter]

    def put_run(self, run: Run, **changes: Any) -> Run:
        run = replace(run, **changes)
        self.changed[run.id] = self.runs[run.id] = run
        self.tasks.setdefault(run.id, {})
        return run

    def put(self, task: Task, **changes: Any) -> Task:
        self.changed[task.key] = self.tasks[task.run][task.id] = task = replace(task, **changes)
        return task

    def put_message(self, message: Message, **changes: Any) -> Message:
        self.changed[message.id] = self.messages[message.id] = message = replace(message, **changes)
        if message.delivery is Delivery.CLOSED:
            del self.messages[message.id]
        return message

    def send(self, to: str, text: str, sender: str = FACTORY, **fields: Any) -> Message:
        return self.put_message(
            Message(id=f"M{self.next('M')}", to=to, sender=sender, text=text, created=self.now, **fields)
        )

    def send_first(self, to: str, text: str) -> Message:
        """What opens a conversation. All that was said before must follow it."""
        said, opening = self.messages_to(to), self.send(to, text)
        for message in said:
            self.messages[message.id] = self.messages.pop(message.id)
        return opening

    def ask(self, about: Run | Task, kind: Kind, text: str, options: tuple[str, ...], **fields: str) -> Decision:
        run, task = _ids(about)
        decision = Decision(
            id=f"D{self.next('D')}",
            kind=kind,
            run=run,
            task=task,
            text=text,
            options=options,
            created=self.now,
            **fields,
        )
        self.changed[decision.id] = self.decisions[decision.id] = decision
        self.log(about, "decision.opened", f"{decision.id} {kind}: {text}")
        return decision

    def close(self, decision: Decision, answer: str, note: str = "") -> None:
        self.changed[decision.id] = replace(self.decisions.pop(decision.id), answer=answer, note=note)
        text = f"{decision.id} {decision.kind}: {answer}" + (f" ({note})" if note else "")
        self.events.append(Event(at=self.now, kind="decision.closed", run=decision.run, task=decision.task, text=text))

    def log(self, about: Run | Task | None, kind: str, text: str) -> None:
        run, task = _ids(about) if about else (None, None)
        self.events.append(Event(at=self.now, kind=kind, run=run, task=task, text=text))

    def remember(self, kind: str, key: str, value: object) -> None:
        """Store a fact that no rule reads, in the same transaction. None forgets it."""
        self.facts.append((kind, key, value))


def _ids(about: Run | Task) -> tuple[str, str | None]:
    return (about.run, about.id) if isinstance(about, Task) else (about.id, None)
