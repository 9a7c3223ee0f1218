"""Rules for what a worker leaves to others. A note waits for its reader, and sets nobody to work."""

from collections.abc import Iterable

from factory.errors import BadInput
from factory.model.message import CEO, Delivery, Message
from factory.model.task import Stage, Task
from factory.policy.state import Draft

FOLLOW_UP = "follow-up"
LONGEST, MOST_A_TASK = 4000, 30
_NAMED = 30


def leave(draft: Draft, key: str, to: str, text: str) -> str:
    """To the CEO or a task of the same run. Gives what its author is told."""
    author = _count(draft, key, text)
    reader = None if to.lower() == CEO else _reader(draft, author, to)
    note = draft.send(reader.key if reader else CEO, text, key, delivery=Delivery.CLOSED, unread=True)
    draft.log(author, "note.left", f"{note.id} for {reader.id if reader else 'the CEO'}: {text}")
    if reader is None:
        return "Left for the CEO, who reads it when the person next turns to it."
    draft.put(reader, unread=(*reader.unread, note))
    if reader.stage in (Stage.WORKING, Stage.PENDING):
        return f"Left for {reader.id}, which reads it {'as it works' if reader.begun else 'when it starts'}."
    return f"Left for {reader.id}. Its worker has stopped, and reads it only if it is set to work again."


def read(draft: Draft, notes: Iterable[Message]) -> None:
    for note in notes:
        draft.put_message(note, unread=False)
        reader = None if note.to == CEO else draft.task(note.to)
        if reader:
            draft.put(reader, unread=tuple(other for other in reader.unread if other.id != note.id))
        draft.log(reader, "note.read", f"{note.id} from {note.sender}" + " by the CEO" * (reader is None))


def proposed(draft: Draft, key: str, text: str) -> None:
    draft.log(_count(draft, key, text), "followup.proposed", text)


def _count(draft: Draft, key: str, text: str) -> Task:
    """The limit also ends an exchange between two workers that would go on for ever."""
    author = draft.task(key)
    if not text.strip() or len(text) > LONGEST:
        raise BadInput(f"A note has from 1 to {LONGEST:,} characters.")
    if author.notes_left >= MOST_A_TASK:
        raise BadInput(f"A task can leave {MOST_A_TASK} notes. Put the rest in your hand-off note.")
    return draft.put(author, notes_left=author.notes_left + 1)


def _reader(draft: Draft, author: Task, to: str) -> Task:
    others = [task for task in draft.tasks[author.run].values() if task.id != author.id]
    for task in others:
        if to.lower() in (task.id.lower(), task.key.lower()):
            return task
    listed = "".join(f"\n{task.id}: {task.plan.title}" for task in sorted(others, key=lambda t: t.settled)[:_NAMED])
    raise BadInput(f'A note goes to "{CEO}", "{FOLLOW_UP}" or another task of this run, not {to[:60]!r}.{listed}')
