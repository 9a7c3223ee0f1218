"""The main line: the branch that a run merges into, here or on a forge."""

import asyncio
from typing import TYPE_CHECKING, Protocol

from factory.errors import FactoryError
from factory.git.repository import Tip
from factory.model.task import Candidate, Task
from factory.policy.queue import is_landing
from factory.settings.config import load_config

if TYPE_CHECKING:
    from factory.engine.core import Engine


class MergeRefused(FactoryError):
    """The forge will not take a commit that has passed. The message is the reason that the person sees."""


class MainLine(Protocol):
    async def tip(self) -> Tip:
        """The latest work. Raises, with the reason, while nothing can be built on it."""

    def offered(self, task: Task) -> Candidate | None:
        """The candidate that the main line was last asked to move to. It may have, unknown to the record."""

    async def catch_up(self, key: str) -> None:
        """Take up what people did to the task elsewhere, which may take it out of the queue."""

    async def advance(self, task: Task, candidate: Candidate, tip: Tip) -> None:
        """Move from `tip` to exactly the candidate's commit, or raise `GitError` or `MergeRefused`."""

    async def withholds(self, task: Task) -> bool:
        """Whether its own rules would refuse the task again. Raises while it cannot be reached."""


class LocalLine:
    def __init__(self, engine: "Engine", branch: str) -> None:
        self._repository, self._branch = engine.repository, branch

    async def tip(self) -> Tip:
        return await self._repository.tip(self._branch)

    def offered(self, task: Task) -> Candidate | None:
        return task.candidate if is_landing(task) else None

    async def catch_up(self, key: str) -> None:
        """There is no elsewhere."""

    async def advance(self, task: Task, candidate: Candidate, tip: Tip) -> None:
        await self._repository.fast_forward(self._branch, tip, candidate.commit)

    async def withholds(self, task: Task) -> bool:
        return False


async def main_line(engine: "Engine", run: str) -> MainLine:
    """With no forge in the user's config, this starts no process and loads no client."""
    branch = engine.state.runs[run].branch
    if load_config().forges:
        from factory.integrations.gitea.origin import find_remote

        if remote := await asyncio.to_thread(find_remote, engine.project.root):
            from factory.engine.forge import forge_of
            from factory.engine.forge_line import ForgeLine

            return ForgeLine(forge_of(engine, remote), branch)
    return LocalLine(engine, branch)
