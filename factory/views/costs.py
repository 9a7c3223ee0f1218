"""What was spent. An unknown price is never shown as nothing."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from factory.record.reader import Reader

Grouping = Literal["run", "task", "role", "model", "day"]
_NAMES = {"run": "run", "task": "run || '/' || task", "role": "role", "model": "provider || '/' || model", "day": "day"}
_SUMS = "sum(dollars), sum(requests), sum(unpriced), sum(input), sum(output), sum(cache_read), sum(cache_write)"


class Cost(Struct, frozen=True):
    name: str = ""
    dollars: float | None = 0.0  # None if no request had a known price
    requests: int = 0
    unpriced: int = 0  # requests that `dollars` leaves out
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


def costs(record: Reader, by: Grouping = "task", run: str | None = None, task: str | None = None) -> list[Cost]:
    """Over the whole project, unless a run is named. The CEO's own spending has an empty task."""
    filters = {"run": record.run(run).id if run else None, "task": task}
    chosen = {column: value for column, value in filters.items() if value is not None}
    where = " AND ".join(f"{column} = ?" for column in chosen) or "1"
    groups = "run, task" if by == "task" else _NAMES[by]
    rows = record.rows(f"SELECT {_NAMES[by]}, {_SUMS} FROM costs WHERE {where} GROUP BY {groups}", *chosen.values())
    return [Cost(row[0], None if row[2] == row[3] else round(row[1], 8), *row[2:]) for row in rows]


def spender(cost: Cost) -> str:
    """Of a cost by task. What has no task is the CEO's in a run, and outside one may also be a key test."""
    if cost.name == "/":
        return "Outside any run"
    return f"{cost.name}ceo" if cost.name.endswith("/") else cost.name


def ranked(found: Sequence[Cost]) -> list[Cost]:
    """The dearest first. What has no price comes before all, since it may be the dearest."""
    return sorted(found, key=lambda cost: (cost.dollars is not None, -(cost.dollars or 0)))


def total(found: Sequence[Cost]) -> Cost:
    counts = (sum(getattr(cost, name) for cost in found) for name in Cost.__struct_fields__[2:])
    priced = [cost.dollars for cost in found if cost.dollars is not None]
    return Cost("total", round(sum(priced), 8) if priced or not found else None, *counts)


def money(dollars: float | None, unpriced: int = 0) -> str:
    if dollars is None:
        return "unpriced"
    amount = f"${dollars:.4f}" if 0 < dollars < 0.005 else f"${dollars:,.2f}"
    return f"{amount} + unpriced" if unpriced else amount
