"""Filters: how one is shown, and how it is chosen."""

from collections.abc import Callable, Sequence
from typing import Any

from factory.views.costs import money
from factory.views.outcome import RunLine, runs
from panels.kit.dialogs import Choose
from panels.kit.panel import Panel
from panels.kit.rows import Row, Span
from panels.kit.theme import mark

Take = Callable[[str | None], object]


def filter_spans(name: str, value: str | None, does: str) -> list[Span]:
    return ["  ", (f"{name} ", "muted", does), (f"{(value or 'all')[:24]} ▾", "bold accent" if value else "", does)]


def choose(panel: Panel[Any], noun: str, choices: Sequence[Row | str], take: Take, default: str = "") -> None:
    """`take` gets the chosen key, or None for the first row, which lifts the filter."""
    every = Row([(default or f"Every {noun}", "italic")], key="\0", value="")
    panel.open(Choose(f"Which {noun}?", [every, *choices]), lambda choice: take(choice or None))


def choose_run(panel: Panel[Any], take: Take, default: str = "") -> None:
    def offer(found: list[RunLine]) -> None:
        rows = [
            Row([mark(run.state), (f" {run.run} ", "bold"), run.goal], [(money(run.cost), "muted")], key=run.run)
            for run in found
        ]
        choose(panel, "run", rows, take, default)

    panel.background(lambda: panel.client.read(runs, 1000), offer)
