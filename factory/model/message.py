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
