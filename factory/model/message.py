"""Something said to a worker or the CEO."""

from enum import StrEnum

from msgspec import Struct

PERSON = "person"
FACTORY = "factory"
CEO = "ceo"


class Delivery(StrEnum):
    QUEUED = "queued"
    DELIVERED = "delivered"
    CLOSED = "closed"  # the turn that read it has ended, or its task was dropped


class Message(Struct, frozen=True, kw_only=True):
    id: str
    to: str  # a task as R1/T2, or "ceo"
    sender: str  # "person", "factory", "ceo", or a task
    text: str
    created: float
    delivery: Delivery = Delivery.QUEUED
    question: str = ""  # the open question that this answers
    answer: str = ""  # the bare answer, for a pi that still holds that question
    reply: str = ""
    unread: bool = False  # a worker's note. It is closed from the start, as it calls for no turn

    @property
    def status(self) -> str:
        return "unread" if self.unread else "queued" if self.delivery is Delivery.QUEUED else "delivered"
