"""What a script is given and what it answers, the same for every wire format."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from factory.model.agent import Api


class Call(Struct, frozen=True):
    name: str
    arguments: dict[str, Any]


class Message(Struct, frozen=True):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[Call, ...] = ()


class Request(Struct, frozen=True, kw_only=True):
    api: Api
    model: str
    path: str  # with the query
    headers: dict[str, str]  # names in lower case
    raw: bytes
    body: dict[str, Any]
    at: float
    system: str
    tools: list[str]
    messages: list[Message]
    stream: bool


class Reply(Struct, frozen=True):
    text: str = ""
    calls: Sequence[Call] = ()
    status: int = 200  # anything else gives the provider's error body, holding `text`
    retry_after: int | None = None  # seconds, with an error
    cut: bool = False  # drop the connection halfway
    at_limit: bool = False  # in chat completions, it stops for want of output tokens
    pace: float = 0.0  # seconds between chunks
    input_tokens: int | None = None  # by default, a token for every four bytes
    output_tokens: int | None = None
