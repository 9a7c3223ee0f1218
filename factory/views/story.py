"""All that the record holds about one task."""

from msgspec import Struct, json

from factory.model.decision import Decision
from factory.model.event import Event
from factory.model.message import Message
from factory.model.plan import PlannedTask
from factory.model.settings import Role
from factory.model.verdict import Evidence
from factory.record.reader import Reader
from factory.views.costs import Cost, costs
from factory.views.outcome import TaskLine, line_of

_EVENTS = 1000


class Judgement(Struct, frozen=True):
    attempt: int
    at: float
    evidence: Evidence


class Story(Struct, frozen=True, kw_only=True):
    run: str
    task: TaskLine
    plan: PlannedTask
    role: Role | None  # as it was when the task started
    handoff: str
    files: tuple[str, ...]
    landed: tuple[str, ...]
    judgements: list[Judgement]
    messages: list[Message]
    decisions: list[Decision]
    costs: list[Cost]  # by role, so that reviews show apart
    events: list[Event]


def story(record: Reader, task: str, run: str | None = None) -> Story:
    found = record.task(task, run)
    return story_of(record, found.key, line_of(record, found))


def story_of(record: Reader, key: str, line: TaskLine) -> Story:
    """For a caller that has the task's line already."""
    task = record.task(key)
    ids = (task.run, task.id)
    evidence = record.rows("SELECT attempt, at, body FROM evidence WHERE run = ? AND task = ? ORDER BY id", *ids)
    return Story(
        run=task.run,
        task=line,
        plan=task.plan,
        role=task.role,
        handoff=task.handoff,
        files=task.extent.files,
        landed=task.landed,
        judgements=[Judgement(attempt, at, json.decode(body, type=Evidence)) for attempt, at, body in evidence],
        messages=messages(record, task.key),
        decisions=record.bodies(
            Decision, "SELECT body FROM decisions WHERE run = ? AND task = ? ORDER BY number", *ids
        ),
        costs=costs(record, "role", *ids),
        events=record.events("run = ? AND task = ? ORDER BY id DESC LIMIT ?", *ids, _EVENTS)[::-1],
    )


def messages(record: Reader, to: str, limit: int = 200) -> list[Message]:
    """The last things said to a task (as R1/T2) or to "ceo", with their replies, oldest first."""
    query = "SELECT body FROM messages WHERE recipient = ? ORDER BY number DESC LIMIT ?"
    return record.bodies(Message, query, to, limit)[::-1]
