"""A routine, as the record holds it."""

import re
from enum import StrEnum

from msgspec import Struct

from factory.errors import BadInput, NotFound
from factory.record.reader import Reader

ROUTINES = "routine"  # the kind of fact, by name
TEXTS = "routine text"  # its goal or written plan, apart because that may be long and never changes
MOST_ROUTINES = 200
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


class Kind(StrEnum):
    """`engine.routines.PREPARERS` says what each kind does."""

    GOAL = "goal"
    PLAN = "plan"
    DIGEST = "digest"


class Routine(Struct, frozen=True, kw_only=True):
    id: str  # its name
    kind: Kind
    summary: str
    approve: bool = False  # the CEO's plan needs no approval
    cron: str
    zone: str
    due: float
    paused: bool = False
    run: str | None = None  # the last that it started
    fired: float | None = None
    note: str = ""  # why its last time came to nothing


def read_name(typed: str) -> str:
    if not _NAME.fullmatch(name := typed.strip().lower()):
        raise BadInput("A routine's name is up to 40 letters, digits, - and _, such as nightly-tidy.")
    return name


def find_routine(record: Reader, name: str) -> Routine:
    if routine := record.fact(ROUTINES, name.strip().lower(), Routine):
        return routine
    raise NotFound(f"There is no routine {name[:60]}. `factory routine` lists them.")
