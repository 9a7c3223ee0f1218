"""What the team has kept: remembered answers, and workers' notes."""

from msgspec import Struct

from factory.errors import NotFound
from factory.model.knowledge import ANSWERS, Remembered
from factory.model.message import CEO, Message
from factory.record.reader import Reader

_CEO_NOTES = 20


class NoteLine(Struct, frozen=True, kw_only=True):
    id: str
    sender: str
    to: str
    text: str
    at: float
    read: bool


def answers(record: Reader) -> list[Remembered]:
    """The answers that workers get without asking the person again, oldest first."""
    return sorted(record.facts(ANSWERS, Remembered).values(), key=lambda answer: answer.at)


def answer(record: Reader, name: str) -> Remembered:
    for found in answers(record):
        if found.id == name.strip().upper():
            return found
    raise NotFound(f"No answer {name} is remembered. `factory answers` lists those that are.")


def notes(record: Reader, limit: int = 200) -> list[NoteLine]:
    """The last notes that workers left for other tasks or the CEO, oldest first."""
    query = "SELECT body FROM messages WHERE number IN (SELECT CAST(substr(text, 2) AS INTEGER) FROM events"
    found = record.bodies(Message, f"{query} WHERE kind = 'note.left' ORDER BY id DESC LIMIT ?)", limit)
    return [NoteLine(id=m.id, sender=m.sender, to=m.to, text=m.text, at=m.created, read=not m.unread) for m in found]


def unread_by_ceo(record: Reader) -> list[Message]:
    query = "SELECT body FROM messages WHERE recipient = ? AND json_extract(body, '$.unread') ORDER BY number LIMIT ?"
    return record.bodies(Message, query, CEO, _CEO_NOTES)
