"""Which worker each slot of the Workers page shows."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from factory.api.notices import SLOTS
from factory.errors import Conflict, FactoryError
from factory.model.decision import Kind
from factory.model.task import ENDED, Stage
from factory.policy.schedule import ready

if TYPE_CHECKING:
    from factory.engine.core import Engine

_SETTLE_SECONDS = 0.05


class Slots:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._shown: list[str | None] = [None] * SLOTS
        self._chosen: list[str] = []  # by the person, oldest first

    @property
    def watched(self) -> list[str]:
        """These stay open though not at work: the chosen, and any interrupted on a screen, to be told what next."""
        decisions = self._engine.state.decisions.values() if self._has_screen else ()
        stopped = {f"{decision.run}/{decision.task}" for decision in decisions if decision.kind is Kind.INTERRUPTED}
        return [key for key in self._shown if key and key in stopped and key not in self._chosen] + self._chosen

    @property
    def _has_screen(self) -> bool:
        return any(watcher.screen for watcher in self._engine.feed.watchers)

    def watch(self, key: str, slot: int | None) -> int:
        if self._engine.state.task(key).started is None:
            raise Conflict(f"{key} has not started, so it has no conversation yet.")
        if slot is None and key in self._shown:
            index = self._shown.index(key)
        else:
            index = slot - 1 if slot else min(range(SLOTS), key=self._claim_on)
        self._shown = [key if n == index else None if other == key else other for n, other in enumerate(self._shown)]
        self._chosen = [other for other in self._chosen if other in self._shown and other != key] + [key]
        self._engine.reconcile()
        return index + 1

    def unwatch(self, key: str) -> None:
        if key in self._chosen:
            self._chosen.remove(key)
        elif key in self.watched:
            self._shown[self._shown.index(key)] = None
        else:
            return
        self._engine.reconcile()

    async def keep_filled(self) -> None:
        engine = self._engine
        while True:
            seen, watched = engine.state, self.watched
            self._assign()
            engine.feed.show(slots=tuple(self._shown))
            if self._has_screen:
                free_text = self._free_text()
                for number, key in enumerate(self._shown, 1):
                    with suppress(FactoryError, OSError):  # workers go on just as well unseen
                        name, text = (key.replace("/", "-"), f"Opening {key}…") if key else (None, free_text)
                        await engine.agents.show(number, name, text)
            if engine.state is seen and self.watched == watched:
                await engine.change()
            await asyncio.sleep(_SETTLE_SECONDS)

    def _assign(self) -> None:
        working = [task.key for task in self._engine.state.all_tasks() if task.stage is Stage.WORKING]
        kept = {*working, *self.watched}
        self._shown = [
            key if key and (key in kept or self._engine.workers.is_open(key)) else None for key in self._shown
        ]
        for key in working:
            index = min(range(SLOTS), key=self._claim_on)
            if key not in self._shown and self._shown[index] not in kept:
                self._shown[index] = key

    def _claim_on(self, index: int) -> tuple[int, int]:
        """The slot with the least claim is the next to be given away."""
        key = self._shown[index]
        if key is None:
            return 0, 0
        if key in self.watched:
            return 3, self.watched.index(key)
        return 2 if self._engine.state.task(key).stage is Stage.WORKING else 1, 0

    def _free_text(self) -> str:
        state = self._engine.state
        for run in state.runs.values():
            tasks = list(state.tasks[run.id].values())
            for task in ready(tasks) or [task for task in tasks if task.stage is Stage.PENDING]:
                return f"This slot is free.\n\nNext: {task.id} {self._engine.redactor.text(task.plan.title)}"
        is_going = any(task.stage not in ENDED for task in state.all_tasks())
        onward = "No other task waits to start." if is_going else "Start a run on page 1."
        return f"This slot is free.\n\n{onward} Press w on a finished task to reopen its conversation."
