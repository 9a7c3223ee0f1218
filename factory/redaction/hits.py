"""Where a secret lies in a text."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct


class Hit(Struct, frozen=True):
    kind: str
    start: int  # in characters
    end: int


def name_kind(label: str) -> str:
    """The label as a placeholder can hold it."""
    return "-".join(re.findall("[a-z0-9]+", label.lower())) or "secret"


def merge(hits: Iterable[Hit]) -> list[Hit]:
    """Overlapping hits become one, which takes the kind of whichever was given first."""
    merged: list[tuple[int, Hit]] = []
    for rank, hit in sorted(enumerate(hits), key=lambda ranked: ranked[1].start):
        if merged and hit.start < merged[-1][1].end:
            best, last = merged.pop()
            merged.append(
                (min(best, rank), Hit((last if best < rank else hit).kind, last.start, max(last.end, hit.end)))
            )
        else:
            merged.append((rank, hit))
    return [hit for _, hit in merged]


def trace_back(
    hits: list[Hit], source: str, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]
) -> Iterator[Hit]:
    """Given hits in `pattern.sub(replace, source)`, the same hits in `source`."""
    if not hits:
        return
    ends, shifts = [], [0]  # where each replacement ends in the result, and how much has been lost by then
    starts = []
    for match in pattern.finditer(source):
        length = len(replace(match))
        starts.append(match.start() - shifts[-1])
        ends.append(starts[-1] + length)
        shifts.append(match.end() - ends[-1])
    for hit in hits:
        start = hit.start + shifts[bisect_right(ends, hit.start)]
        yield Hit(hit.kind, start, hit.end + shifts[bisect_left(starts, hit.end)])
