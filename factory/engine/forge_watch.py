"""One round of the forge: publish what has been judged, take up what people did, and let blocked tasks go on."""

import asyncio
import re
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from factory.engine import forge_pulls
from factory.engine.forge import Forge
from factory.errors import FactoryError
from factory.integrations.gitea.values import ForgeDown
from factory.model.pull import UNFINISHED
from factory.model.task import ENDED, Task
from factory.policy import pulls, work

if TYPE_CHECKING:
    from factory.engine.core import Engine


class Watch:
    def __init__(self, forge: Forge) -> None:
        self.forge = forge
        self._engine: Engine = forge.engine
        self._one_round = asyncio.Lock()
        self._troubles: dict[str, str] = {}  # by task; each is logged once

    def unfinished(self) -> list[str]:
        """The tasks whose pull requests are to be watched, published or tidied. A stopped run's are left alone."""
        keys = dict.fromkeys([*self._engine.record.facts(UNFINISHED, bool), *self._unpublished()])
        runs = self._engine.state.runs
        return [key for key in keys if not ((run := runs.get(key.partition("/")[0])) and run.stopped)]

    def blocked(self) -> list[Task]:
        tasks = (task for task in self._engine.state.all_tasks() if task.obstacle.startswith(pulls.WAITS_FOR_FORGE))
        return [task for task in tasks if not self._engine.state.runs[task.run].stopped]

    async def go_round(self, look_at_all: bool) -> float:
        """Without `look_at_all`, only tasks with news are attended to. Gives the seconds spent on the others."""
        looking = 0.0
        async with self._one_round:
            for branch in list(self.forge.lagging) if look_at_all else ():
                with suppress(FactoryError):  # the next task to need it says why
                    await self.forge.latest(branch)
            news = set(self._unpublished())
            for key in self.unfinished():
                has_news = key in news or forge_pulls.task_now(self._engine, key).stage in ENDED
                if look_at_all or has_news:
                    try:
                        async with self.forge.pull_locks[key]:
                            began = time.monotonic()
                            await forge_pulls.keep_up(self.forge, key)
                            looking += 0 if has_news else time.monotonic() - began
                    except FactoryError as error:
                        self._report(key, str(error))
                        if isinstance(error, ForgeDown):
                            break
                    else:
                        self._troubles.pop(key, None)
        return looking

    def _unpublished(self) -> list[str]:
        engine = self._engine
        return [
            task.key
            for task in engine.state.all_tasks()
            if pulls.status_of(task)
            and pulls.needs_showing(task, forge_pulls.pull_of(engine, task.key))
            and forge_pulls.may_be_pushed(engine, task)
        ]

    async def unblock(self) -> None:
        """Let the tasks that wait for the forge go on, or bring their reason up to date."""
        engine = self._engine
        for branch in {engine.state.runs[task.run].branch for task in self.blocked()}:
            obstacle = ""
            try:
                await self.forge.latest(branch)
                with self.forge.blocking():
                    await self.forge.api.find_repo(self.forge.repo)
            except FactoryError as error:
                obstacle = str(error)
            for task in (task for task in self.blocked() if engine.state.runs[task.run].branch == branch):
                if not obstacle:
                    engine.apply(work.unblocked, task.key)
                elif _gist(obstacle) != _gist(task.obstacle):
                    engine.apply(work.blocked, task.key, obstacle)

    def _report(self, key: str, trouble: str) -> None:
        if self._troubles.get(key) != trouble:
            self._troubles[key] = trouble
            task = forge_pulls.task_now(self._engine, key)
            self._engine.log(task, "pull.behind", f"its pull request is not up to date: {trouble}")


def _gist(reason: str) -> str:
    """git's errors hold timings."""
    return re.sub(r"\d+ ms", "", reason)
