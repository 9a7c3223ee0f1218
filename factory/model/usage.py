"""What one model request used."""

from msgspec import Struct


class Usage(Struct, frozen=True, kw_only=True):
    provider: str
    model: str
    input: int = 0  # tokens that no cache served
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None  # US dollars; None is unpriced, which is not free
    prices: str = ""  # where the price came from
