"""What must hold before the engine acts: the project is accepted, and the scanners are loaded."""

import asyncio
from typing import TYPE_CHECKING

from factory.errors import BadInput, Conflict
from factory.record import backup
from factory.trust.acceptance import accept, is_accepted
from factory.views.project_decision import ID, UNACCEPTED

if TYPE_CHECKING:
    from factory.engine.core import Engine


class Admission:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self.accepted = False

    def refresh(self) -> None:
        """Jobs run only while the project is accepted."""
        engine = self._engine
        if (accepted := is_accepted(engine.project)) != self.accepted and not engine.stopping.is_set():
            self.accepted = engine.runner.on = accepted
            engine.feed.changed()

    async def given(self) -> None:
        await self._engine.until(lambda _: self.accepted)

    async def warm(self) -> None:
        """Storing any text needs the scanners, and loading them on the event loop would stall it."""
        if not self._engine.redactor.is_warm:
            await asyncio.to_thread(self._engine.redactor.warm)

    async def admit(self, method: str, path: str) -> None:
        if method == "GET" or path.startswith("/engine/") or path.upper() == f"/DECISIONS/{ID}":
            return
        await self.warm()
        if not (self.accepted and is_accepted(self._engine.project)):
            self._engine.refresh()
            await asyncio.sleep(0)  # the services start before the request changes anything
        if not self.accepted:
            raise Conflict(f"{UNACCEPTED} The inbox shows what would run, and so does `factory trust`.")

    async def answer(self, choice: str) -> None:
        """To the decision about the project itself."""
        project = self._engine.project
        option = "accept" if not is_accepted(project) else "ok" if backup.read_report(project) else None
        if option is None:
            raise Conflict(f"{ID} has already been answered.")
        if choice.strip().lower() != option:
            raise BadInput(f"{ID} takes {option}, not {choice!r}.")
        await self.warm()
        accept(project) if option == "accept" else backup.dismiss_report(project)
        self._engine.refresh()
        self._engine.feed.changed()
