"""A decision: something that waits for the person."""

from enum import StrEnum

from msgspec import Struct


class Kind(StrEnum):
    PLAN = "plan"
    MERGE = "merge"
    FAILED = "failed"
    REFUSED = "refused"
    CONFLICT = "conflict"
    RECHECK = "recheck"
    QUESTION = "question"
    INTERRUPTED = "interrupted"
    PROVIDER = "provider"
    STALLED = "stalled"
    ORPHANED = "orphaned"  # a task that it comes after was dropped
    UNPLANNED = "unplanned"  # the CEO made no usable plan
    BUDGET = "budget"
    TRUST = "trust"  # .factory/ came from elsewhere
    RESTORED = "restored"  # the record was damaged


class Decision(Struct, frozen=True, kw_only=True):
    id: str
    kind: Kind
    run: str
    task: str | None
    text: str
    options: tuple[str, ...]
    detail: str = ""  # what is needed to decide: the plan, or a check's output
    question: str = ""  # the asking agent's own id for a question
    created: float
    answer: str | None = None  # None while it waits
    note: str = ""
