"""Pushes notices to whoever watches."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from factory.api.notices import Changed, Leaving, Live, Notice
from factory.model.event import Event

_BACKLOG = 10_000


class Watcher:
    """Holds what one connection has yet to be sent. Notices fold together, so a slow reader costs little."""

    def __init__(self, live: Live, screen: bool) -> None:
        self.screen = screen
        self.events: list[Event] | None = []
        self.live: Live | None = live
        self.leaving = False
        self.ready = asyncio.Event()
        self.ready.set()

    async def take(self) -> list[Notice]:
        await self.ready.wait()
        self.ready.clear()
        notices: list[Notice] = [] if self.events is None else [Changed(tuple(self.events))]
        notices += [self.live] if self.live else []
        self.events = self.live = None
        return [*notices, Leaving()] if self.leaving else notices


class Feed:
    def __init__(self) -> None:
        self.watchers: set[Watcher] = set()
        self.live = Live()

    @contextmanager
    def watch(self, screen: bool) -> Iterator[Watcher]:
        self.watchers.add(watcher := Watcher(self.live, screen))
        try:
            yield watcher
        finally:
            self.watchers.remove(watcher)

    def changed(self, events: Sequence[Event] = ()) -> None:
        for watcher in self.watchers:
            watcher.events = [*(watcher.events or ()), *events][-_BACKLOG:]
            watcher.ready.set()

    def show(self, **changes: Any) -> None:
        if (live := replace(self.live, **changes)) != self.live:
            self.live = live
            for watcher in self.watchers:
                watcher.live = live
                watcher.ready.set()

    def doing(self, who: str, what: str | None) -> None:
        others = {key: text for key, text in self.live.doing.items() if key != who}
        self.show(doing=others if what is None else {**others, who: what})

    def leave(self) -> None:
        for watcher in self.watchers:
            watcher.leaving = True
            watcher.ready.set()
