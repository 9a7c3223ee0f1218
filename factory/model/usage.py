"""What one model request used, and what tokens cost."""

from msgspec import Struct

from factory.model.settings import Dollars


class Usage(Struct, frozen=True, kw_only=True):
    provider: str
    model: str
    input: int = 0  # tokens that no cache served
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None  # US dollars; None is unpriced, which is not free
    prices: str = ""  # where the price came from


class Price(Struct, frozen=True):
    """Dollars per million tokens. Cached tokens with no price of their own cost as much as input."""

    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
