"""The project's routines."""

from typing import Literal

from msgspec import Struct

from factory.model.run import RunState
from factory.record.reader import Reader
from factory.routines.routine import ROUTINES, TEXTS, Kind, Routine, find_routine
from factory.trust.acceptance import is_accepted


class RoutineLine(Struct, frozen=True, kw_only=True):
    name: str
    state: Literal["active", "paused", "unaccepted"]
    kind: Kind
    summary: str
    approve: bool
    cron: str
    zone: str
    schedule: str  # in words
    due: float | None  # None unless it is active
    fired: float | None
    run: str | None  # the last that it started
    run_state: RunState | None
    note: str  # why its last time came to nothing


def routines(record: Reader) -> list[RoutineLine]:
    """Every routine, by name."""
    return [_line(record, one) for one in record.facts(ROUTINES, Routine).values()]


def routine(record: Reader, name: str) -> RoutineLine:
    """One routine, with its next time and its last run."""
    return _line(record, find_routine(record, name))


def text(record: Reader, name: str) -> str:
    """A routine's goal or written plan."""
    return record.fact(TEXTS, find_routine(record, name).id, str) or ""


def _line(record: Reader, one: Routine) -> RoutineLine:
    from factory.routines.timetable import explain

    accepted = is_accepted(record.project)
    return RoutineLine(
        name=one.id,
        state="unaccepted" if not accepted else "paused" if one.paused else "active",
        kind=one.kind,
        summary=one.summary,
        approve=one.approve,
        cron=one.cron,
        zone=one.zone,
        schedule=explain(one.cron),
        due=one.due if accepted and not one.paused else None,
        fired=one.fired,
        run=one.run,
        run_state=record.run(one.run).state if one.run else None,
        note=one.note,
    )
