"""One line of the audit log."""

from msgspec import Struct


class Event(Struct, frozen=True, kw_only=True):
    id: int = 0  # given by the record
    at: float
    kind: str  # subject.verb, such as task.merged
    run: str | None = None
    task: str | None = None
    text: str
