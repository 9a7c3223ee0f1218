"""Slow work that follows a selection."""

from collections.abc import Callable
from typing import Any, TypeVar

from panels.kit.shell import Shell

Result = TypeVar("Result")


class Latest:
    """Runs one job at a time, and of those that wait only the last. So a held key starts no pile of threads."""

    def __init__(self, panel: Shell) -> None:
        self._panel, self._busy = panel, False
        self._next: tuple[Callable[[], Any], Callable[[Any], object], Callable[[str], object]] | None = None

    def ask(
        self, work: Callable[[], Result], then: Callable[[Result], object], failed: Callable[[str], object]
    ) -> None:
        self._next = work, then, failed
        self._go_on()

    def _go_on(self) -> None:
        if self._busy or not self._next:
            return
        (work, then, failed), self._next, self._busy = self._next, None, True

        def finish(callback: Callable[[Any], object], value: object) -> None:
            self._busy = False
            self._go_on()
            callback(value)

        self._panel.background(work, lambda result: finish(then, result), lambda reason: finish(failed, reason))
