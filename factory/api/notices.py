"""What the engine pushes to whoever watches. `GET /events` sends each as a server-sent event."""

from msgspec import Struct

from factory.model.event import Event

SLOTS = 3


class Changed(Struct, frozen=True, tag="changed"):
    """The record has changed, so read again what you show. It is also the first notice of every connection."""

    events: tuple[Event, ...] = ()


class Live(Struct, frozen=True, kw_only=True, tag="live"):
    """What is true only this moment, and is never stored. Each one replaces the last."""

    doing: dict[str, str] = {}  # by task as R1/T2, or "ceo": a phrase such as "editing totals.py"
    slots: tuple[str | None, ...] = (None,) * SLOTS  # the task shown in each slot of the Workers page
    ceo_reply: str = ""  # as far as it has been written


class Leaving(Struct, frozen=True, tag="leaving"):
    """The engine was told to stop. Do not start it again unasked."""


Notice = Changed | Live | Leaving
