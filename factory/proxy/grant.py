"""What a token allows, and what came of one request made with it."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from factory.model.agent import Api
from factory.model.usage import Price, Usage


class Grant(Struct, frozen=True):
    account: str  # who is charged
    provider: str
    api: Api | Literal["system-one"]
    base_url: str
    key: str
    model: str | None = None  # if set, other models are refused
    prices: Mapping[str, Price] = {}
    allow_images: bool = False
    headers: Mapping[str, str] = {}  # sent to the provider as they are, over the proxy's own
    patience: float = 0.0  # seconds that one request may wait for a busy provider

    def __repr__(self) -> str:
        # Without the key, as this turns up in tracebacks and logs.
        return f"Grant(account={self.account!r}, provider={self.provider!r}, model={self.model!r})"


class Exchange(Struct, frozen=True, kw_only=True):
    status: int  # the provider's, or 0 if it could not be reached
    error: str = ""  # redacted
    cut: bool = False  # the provider's answer ended early
    usage: Usage | None = None
    removed: tuple[tuple[str, str], ...] = ()  # (kind, where) of secrets not yet reported for this account
    request_bytes: int = 0
    seconds: float = 0.0
    waits: bool = False  # the provider is busy, and the request will be sent again
