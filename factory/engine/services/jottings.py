"""Turns what is jotted in .factory/inbox.md into proposed tasks. They leave the file only once they are stored."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from factory.engine.core import Engine
from factory.engine.services.todo import stamp
from factory.errors import FactoryError
from factory.integrations.jottings import SOURCE, Sifted, fold, inbox_file, rescue, sift, swap
from factory.integrations.todo import Offer, make_offer, read_text
from factory.model.task import ENDED
from factory.policy.state import Draft
from factory.views.todo import GROUPS, STORED

_LOOK_SECONDS = 2.0
_QUIET_SECONDS = 4.0  # an editor may save in the middle of a sentence
_taking = asyncio.Lock()


async def serve(engine: Engine) -> None:
    path, unfinished = inbox_file(engine.project), True
    seen: tuple[int, ...] = ()
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        if (found := stamp(path)) == seen and not unfinished:
            continue
        await asyncio.sleep(_QUIET_SECONDS)
        if stamp(path) == found:
            seen, unfinished = found, False
            with suppress(FactoryError, OSError):  # the file stays as it is, and the board says what is wrong with it
                unfinished = await take_in(engine)
            engine.feed.changed()


async def take_in(engine: Engine) -> bool:
    """True if the file needs another look, even if it does not change."""
    path = inbox_file(engine.project)
    async with _taking:
        kept = await asyncio.to_thread(rescue, path)
        text, groups = await asyncio.to_thread(read_text, path), engine.record.facts(GROUPS, bool)
        sifted = await asyncio.to_thread(sift, text, groups)
        if sifted.offers:
            engine.apply(_store, engine, sifted)
            await asyncio.to_thread(swap, path, text, sifted.rest)
        return kept or bool(sifted.offers)


def _store(draft: Draft, engine: Engine, sifted: Sifted) -> None:
    unfinished = {make_offer(t.plan.title, "", SOURCE).id: t for t in draft.all_tasks() if t.stage not in ENDED}
    for name in sifted.groups:
        draft.remember(GROUPS, name, True)
    for offer in sifted.offers:
        offer = replace(offer, details=engine.redactor.text(offer.details))
        task = unfinished.get(offer.id)
        if waiting := engine.record.fact(STORED, offer.id, Offer):
            draft.remember(STORED, offer.id, fold(waiting, offer))
            draft.log(None, "todo.folded", f"{offer.text} was proposed already")
        elif task and offer.details in task.plan.description:
            draft.log(None, "todo.folded", f"{offer.text} is already {task.key}")
        else:
            draft.remember(STORED, offer.id, replace(offer, number=draft.next("O")))
            draft.log(None, "todo.offered", offer.text)
