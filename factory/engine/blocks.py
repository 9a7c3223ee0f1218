"""Watches a blocked task, and lets it go on once it can."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

from factory.engine import folders
from factory.engine.main_line import main_line
from factory.errors import FactoryError
from factory.git import locks
from factory.model.task import Stage, Task
from factory.policy import work

if TYPE_CHECKING:
    from factory.engine.core import Engine

_FIRST_LOOK, _LAST_LOOK = 1.0, 15.0
_FIRST_TRY, _LAST_TRY = 5.0, 900.0


class Blocks:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._tries: Counter[str] = Counter()

    async def await_way(self, key: str) -> None:
        """Looks less and less often. Where no look can tell, the task is just tried again, also less and less often."""
        pause, next_try = _FIRST_LOOK, time.monotonic() + min(_FIRST_TRY * 2 ** min(self._tries[key], 10), _LAST_TRY)
        while True:
            await asyncio.sleep(pause)
            with suppress(FactoryError, OSError):
                if await self._is_clear(self._engine.state.task(key), time.monotonic() >= next_try):
                    break
            pause = min(pause * 1.3, _LAST_LOOK)
        self._tries[key] += 1
        self._engine.apply(work.unblocked, key)

    async def _is_clear(self, task: Task, time_to_try: bool) -> bool:
        engine = self._engine
        tip = await engine.repository.tip(engine.state.runs[task.run].branch)
        if task.obstacle.startswith(folders.EDITS_IN_THE_WAY):
            rebased = await engine.repository.rebase(task.commit, task.base, tip.commit)  # a file may have been renamed
            return not await engine.repository.edits_in_the_way(tip, tip.commit, rebased.tree)
        if lock := locks.lock_named_in(task.obstacle):
            return await asyncio.to_thread(locks.is_free, lock, tip.checkout or engine.project.root)
        if task.stage is Stage.PENDING and not folders.is_prepared(engine, task):
            with suppress(folders.SetupFailed):  # that becomes a decision once the task starts
                await folders.prepare(engine, task.key)
            return True
        # Each try that fails is logged and alerted anew, so none is made that is known to fail.
        return time_to_try and not await (await main_line(engine, task.run)).withholds(task)
