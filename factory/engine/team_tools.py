"""The tools that every worker has for its team: leaving a note, and searching the record."""

from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from factory.agents.pi.events import Called
from factory.errors import BadInput
from factory.model.agent import Tool
from factory.model.task import ENDED, Task
from factory.policy import notes
from factory.policy.state import Draft

if TYPE_CHECKING:
    from factory.engine.core import Engine

_TEXT = {"type": "string"}
LEAVE_NOTE = Tool(
    name="leave_note",
    description='Leave a note. `to` is a task\'s id, "ceo", or "follow-up" to propose later work.',
    parameters={"type": "object", "properties": {"to": _TEXT, "text": _TEXT}, "required": ["to", "text"]},
)
SEARCH_RECORD = Tool(
    name="search_record",
    description="Search this project's plans, hand-off notes, verdicts, answers and conversations by a few words.",
    parameters={"type": "object", "properties": {"text": _TEXT}, "required": ["text"]},
)
TOOLS = (LEAVE_NOTE, SEARCH_RECORD)
_CALLS = "note call"  # facts: what each call came to, since pi announces it again to the next engine
_HITS = 8


class _Arguments(msgspec.Struct, frozen=True):
    text: str
    to: str = ""


async def call(engine: "Engine", task: Task, called: Called) -> str:
    try:
        given = msgspec.convert(called.arguments, _Arguments)
    except msgspec.ValidationError as error:
        raise BadInput(f"{called.tool} failed: {error}.") from None
    if called.tool == SEARCH_RECORD.name:
        return await _search(engine, task, given.text)
    name, to, text = f"{task.key} {called.call}", given.to.strip(), engine.redactor.text(given.text.strip())

    def leave(draft: Draft) -> str:
        if to.lower() in (notes.FOLLOW_UP, "followup", "follow_up", "follow up"):
            result = _propose(draft, engine, task.key, text)
        else:
            result = notes.leave(draft, task.key, to, text)
        draft.remember(_CALLS, name, result)
        return result

    return engine.record.fact(_CALLS, name, str) or engine.apply(leave)


def _propose(draft: Draft, engine: "Engine", key: str, text: str) -> str:
    """Only the person can make a task of it."""
    from factory.integrations.todo import Offer, make_offer
    from factory.views.todo import STORED

    title, _, details = text.partition("\n")
    offer = make_offer(title, f"{details.strip()}\n\nProposed by the worker of {key}.".strip(), key)
    if engine.record.fact(STORED, offer.id, Offer):
        return "That has been proposed already."
    for task in draft.all_tasks():
        if task.stage not in ENDED and make_offer(task.plan.title, "", key).id == offer.id:
            return f"That is already the task {task.key}."
    notes.proposed(draft, key, text)
    draft.remember(STORED, offer.id, replace(offer, number=draft.next("O")))
    return "Offered to the person, who decides. Do not do it yourself."


async def _search(engine: "Engine", task: Task, text: str) -> str:
    from factory.views.search import search

    # Its own conversation holds the very words that it looks for.
    hits = [hit for hit in await engine.read(search, text, 3 * _HITS) if (hit.run, hit.task) != (task.run, task.id)]
    engine.log(task, "record.searched", text)
    lines = [f"{'/'.join(filter(None, (hit.run, hit.task))) or 'CEO'} {hit.kind}: {hit.text}" for hit in hits[:_HITS]]
    return "\n".join(lines) or "Nothing in the record matches."
