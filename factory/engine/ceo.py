"""The CEO's jobs: planning a goal, and answering the person. It does one at a time."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING

from factory.agents.ceo.conversation import ProviderError, Sidecar
from factory.engine.models import Account
from factory.errors import FactoryError
from factory.model.settings import CEO

if TYPE_CHECKING:
    from factory.engine.core import Engine


class Ceo:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self.sidecar = Sidecar(engine.project)
        self.users = 0  # of the sidecar, now
        self.last_used = 0.0
        self._turn = asyncio.Lock()
        self._proving = asyncio.Lock()

    async def plan(self, run_id: str) -> None:
        from factory.engine.ceo_planning import plan

        async with self._turn:
            await plan(self._engine, run_id)

    async def converse(self, message_id: str) -> None:
        from factory.engine.ceo_turn import converse

        async with self._turn:
            await converse(self._engine, message_id)

    async def why_not_oma(self) -> str | None:
        """None once OMA has passed its proof, which is run here if setup has not."""
        from factory.agents.ceo import oma

        if self._engine.settings.project.planner == CEO:
            return 'the settings say planner = "ceo".'
        async with self._proving:
            try:
                return await oma.prove()
            except FactoryError as error:
                return f"it could not be proved: {error}"

    @contextmanager
    def using_sidecar(self) -> Iterator[None]:
        self.users += 1
        try:
            yield
        finally:
            self.users, self.last_used = self.users - 1, time.monotonic()
            self._engine.wake()

    @asynccontextmanager
    async def at_work(self, run: str, doing: str) -> AsyncIterator[Account]:
        """The CEO's token works, and is charged to `run`, only in here."""
        engine = self._engine
        with self.using_sidecar(), engine.models.account(CEO, CEO, engine.settings.role(CEO), run) as account:
            engine.feed.doing(CEO, doing)
            try:
                yield account
            except ProviderError as error:
                raise ProviderError(account.trouble or str(error)) from error
            finally:
                engine.feed.doing(CEO, None)
                engine.feed.show(ceo_reply="")
