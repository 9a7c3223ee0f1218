"""The audit log, a page at a time."""

import math
import re
import time

from msgspec import Struct

from factory.model.event import Event
from factory.record.reader import Reader

MOST = 10_000
_MOST_WORDS, _LONGEST_WORD = 20, 200
_STRETCH = 4000  # ids that one query looks through
_PAGE_SECONDS = 0.02
_WHOLE = "kind || ' ' || coalesce(run, '') || '/' || coalesce(task, '') || ' ' || text"


class Filter(Struct, frozen=True):
    run: str | None = None
    task: str | None = None
    kind: str | None = None  # or a subject alone, such as "task"
    text: str = ""  # words that must all be there, in any letter case


class Page(Struct, frozen=True):
    events: list[Event]  # newest first
    newest: int  # the highest id that was looked at
    before: int | None  # where the next page begins; None if there is none


def log(
    record: Reader,
    run: str | None = None,
    task: str | None = None,
    kind: str | None = None,
    before: int | None = None,
    limit: int = 200,
    text: str = "",
) -> list[Event]:
    """The last `limit` events before the id `before`, oldest first. `kind` may be a subject alone, such as "task"."""
    return page(record, Filter(run, task, kind, text), before, limit=limit, seconds=math.inf).events[::-1]


def page(
    record: Reader,
    wanted: Filter,
    before: int | None = None,
    after: int = 0,
    limit: int = 200,
    seconds: float = _PAGE_SECONDS,
) -> Page:
    """Goes back from `before` towards `after`. If matches are rare it stops after `seconds`, with a short page."""
    deadline, limit = time.monotonic() + seconds, max(0, min(limit, MOST))
    where, values = _conditions(record, wanted)
    last = record.last_event()
    newest = top = last if before is None else min(last, before - 1)
    events: list[Event] = []
    while top > after and len(events) < limit:
        bottom = max(after, top - _STRETCH)
        query = f"{where} AND id > ? AND id <= ? ORDER BY id DESC LIMIT ?"
        events += record.events(query, *values, bottom, top, limit - len(events))
        top = events[-1].id - 1 if len(events) == limit else bottom
        if time.monotonic() > deadline:
            break
    return Page(events, newest, top + 1 if top > after else None)


def kinds(record: Reader) -> list[str]:
    """Every kind of event in the record. It leaps through the index, rather than reading it all."""
    query = """WITH RECURSIVE found (kind) AS (SELECT min(kind) FROM events UNION ALL
        SELECT (SELECT min(kind) FROM events WHERE kind > found.kind) FROM found WHERE kind IS NOT NULL)
        SELECT kind FROM found WHERE kind IS NOT NULL"""
    return [kind for (kind,) in record.rows(query)]


def _conditions(record: Reader, wanted: Filter) -> tuple[str, list[str]]:
    parts: list[tuple[str, list[str]]] = []
    if wanted.task:
        found = record.task(wanted.task, wanted.run)
        parts.append(("run = ? AND task = ?", [found.run, found.id]))
    elif wanted.run:
        parts.append(("run = ?", [record.run(wanted.run).id]))
    if wanted.kind:
        matching = [kind for kind in kinds(record) if wanted.kind.lower() in (kind, kind.partition(".")[0])]
        parts.append((f"kind IN ({', '.join('?' * len(matching))})", matching))
    for word in wanted.text.encode(errors="replace").decode().split()[:_MOST_WORDS]:
        word = word[:_LONGEST_WORD]
        if word.isascii():
            parts.append((f"{_WHOLE} LIKE ? ESCAPE '!'", ["%" + re.sub("([%_!])", r"!\1", word) + "%"]))
        else:  # LIKE knows the cases of ASCII alone
            parts.append((f"{_WHOLE} GLOB ?", [f"*{''.join(map(_either_case, word))}*"]))
    return " AND ".join(sql for sql, _ in parts) or "1", [value for _, values in parts for value in values]


def _either_case(letter: str) -> str:
    cases = sorted({case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1})
    return f"[{''.join(cases)}]" if len(cases) > 1 or letter in "*?[" else letter
