"""What has happened since a moment: what was done, the problems, the decisions and the cost."""

import re
import time
from bisect import bisect_left
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from factory.errors import BadInput
from factory.model.decision import Decision
from factory.model.event import Event
from factory.record.reader import Reader
from factory.record.visits import last_visit
from factory.views.audit import Flag, flags, last_flags
from factory.views.outcome import inbox

LISTED = 50
DONE = ("task.merged", "task.dropped", "run.finished")
PROBLEMS = (
    *("task.returned", "task.failed", "task.blocked", "task.resumed", "task.unopened", "task.reverted"),
    "run.abandoned",
    *("budget.passed", "callback.failed", "issue.left_open", "record.restored", "routine.failed", "x1.failed"),
)
_UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_SPAN = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(m|mins?|minutes?|h|hours?|d|days?|w|weeks?)(?: ago)?")


class Digest(Struct, frozen=True, kw_only=True):
    since: float
    merged: int  # the counts are of all; each list of events has the latest, newest first
    dropped: int
    finished: int  # runs
    done: list[Event]
    problem_count: int
    problems: list[Event]
    flags: list[Flag]  # the auditor's, raised since
    waiting: list[Decision]  # now, however old
    answered_count: int
    answered: list[Event]
    cost: float | None  # None if no request had a known price
    unpriced: int

    @property
    def has_news(self) -> bool:
        asked = any(decision.created >= self.since for decision in self.waiting)
        return bool(self.done or self.problems or self.flags or self.answered or asked or self.cost != 0)


def digest(record: Reader, since: str = "24h") -> Digest:
    """`since` is a span such as 90m, 12h, 7d or 2w, a local date or time such as 2027-01-31T09:00, today, or left."""
    return digest_since(record, read_since(record, since), flags(record))


def digest_since(record: Reader, since: float, flagged: list[Flag] | None = None) -> Digest:
    first = _first_event(record, since)

    def count(*kinds: str, what: str = "*") -> int:
        query = f"SELECT count({what}) FROM events WHERE kind = ? AND id >= ?"
        return sum(record.rows(query, kind, first)[0][0] for kind in kinds)

    def latest(*kinds: str) -> list[Event]:
        where = "kind = ? AND id >= ? ORDER BY id DESC LIMIT ?"
        found = [event for kind in kinds for event in record.events(where, kind, first, LISTED)]
        return sorted(found, key=lambda event: -event.id)[:LISTED]

    ((dollars, unpriced),) = record.rows(
        "SELECT total(dollars), total(unpriced) FROM spending WHERE at >= ?", int(since)
    )
    return Digest(
        since=since,
        merged=count("task.merged"),
        dropped=count("task.dropped"),
        finished=count("run.finished", what="DISTINCT run"),
        done=latest(*DONE),
        problem_count=count(*PROBLEMS),
        problems=latest(*PROBLEMS),
        flags=[flag for flag in (last_flags(record) if flagged is None else flagged) if flag.at >= since],
        waiting=inbox(record),
        answered_count=count("decision.closed"),
        answered=latest("decision.closed"),
        cost=None if unpriced and not dollars else round(dollars, 8),
        unpriced=int(unpriced),
    )


def read_since(record: Reader, typed: str) -> float:
    words = " ".join(typed.lower().split())
    if span := _SPAN.fullmatch(words):
        return max(0.0, time.time() - float(span[1]) * _UNITS[span[2][0]])
    if words == "left":
        return last_visit(record.project) or 0.0
    if words == "today":
        return datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    with suppress(ValueError, OverflowError, OSError):
        if (moment := datetime.fromisoformat(words.upper()).timestamp()) > time.time():
            raise BadInput(f"{typed} is in the future.")
        return moment
    raise BadInput(
        f"{typed[:40]!r} is no time. Use a span such as 12h or 7d, a date such as 2027-01-31, today, or left."
    )


def _first_event(record: Reader, since: float) -> int:
    """Events are numbered in the order of time, so no index is needed."""

    def moment(number: int) -> float:
        return float(record.rows("SELECT at FROM events WHERE id >= ? ORDER BY id LIMIT 1", number)[0][0])

    return bisect_left(range(record.rows("SELECT coalesce(max(id) + 1, 0) FROM events")[0][0]), since, key=moment)
