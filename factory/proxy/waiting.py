"""How long to wait for a provider that is busy. pi alone would give up in 14 seconds, whatever it had been told."""

import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

_BUSY = (429, 503, 529)
_GOOGLE_DELAY = re.compile(rb'"retryDelay"\s*:\s*"([\d.]+)s"')
_OUT_OF_MONEY = re.compile(rb"(?i)insufficient|billing|balance|credits")
_SHORTEST, _LONGEST_GUESS = 0.25, 30.0


def pause(status: int, headers: Mapping[str, str], body: bytes, waited: float) -> float | None:
    """Seconds until the next try, or None if waiting would not help."""
    if status not in _BUSY or headers.get("x-should-retry") == "false":
        return None
    if (seconds := _asked_for(headers, body)) is None:
        if _OUT_OF_MONEY.search(body):
            return None
        seconds = min(waited + 1, _LONGEST_GUESS)
    # Workers that were refused together should not come back together.
    return max(_SHORTEST, seconds, min(waited / 2, _LONGEST_GUESS)) * random.uniform(1, 1.2)


def _asked_for(headers: Mapping[str, str], body: bytes) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    with suppress(ValueError):
        if found := _GOOGLE_DELAY.search(body):
            return float(found[1])
    return None
