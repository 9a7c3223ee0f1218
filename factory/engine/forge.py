"""The engine's link to the project's repository on a forge, and its main line there."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from factory.errors import FactoryError
from factory.git.command import GitError, git
from factory.git.repository import Tip
from factory.integrations.gitea import remote as traffic
from factory.integrations.gitea.client import Gitea
from factory.integrations.gitea.origin import require_token
from factory.integrations.gitea.remote import Remote
from factory.integrations.gitea.values import ForgeDown, ForgeRefused
from factory.policy.pulls import WAITS_FOR_FORGE

if TYPE_CHECKING:
    from factory.engine.core import Engine


class ForgeAway(FactoryError):
    """Nothing can start or merge for now. The forge service looks again, and lets the tasks go on."""

    def __init__(self, reason: str) -> None:
        super().__init__(WAITS_FOR_FORGE + reason)


class Forge:
    def __init__(self, engine: "Engine", remote: Remote) -> None:
        self.engine, self.remote, self.repo = engine, remote, remote.repo
        self.pull_locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # by task
        self.lagging: set[str] = set()  # local branches that could not follow
        self.offered_again: set[str] = set()  # commits, since the forge's rules last stood in their way
        self._clients: dict[str, Gitea] = {}
        self._fetching = asyncio.Lock()

    @property
    def api(self) -> Gitea:
        token = require_token(self.remote.forge)  # each time, as a mended one must count at once
        if token not in self._clients:
            self._clients[token] = Gitea(self.remote.server, token)
        return self._clients[token]

    @property
    def access(self) -> tuple[Path, Remote, str]:
        """The first arguments of all git traffic."""
        return self.engine.project.root, self.remote, require_token(self.remote.forge)

    @contextmanager
    def blocking(self) -> Iterator[None]:
        """The forge's failures, as a task's reason to wait."""
        try:
            yield
        except (ForgeDown, ForgeRefused) as error:
            raise ForgeAway(self.engine.redactor.text(str(error))) from None

    async def latest(self, branch: str) -> Tip:
        """The branch as the forge has it. The local one follows where it can."""
        async with self._fetching:
            with self.blocking():
                commit = await traffic.fetch(*self.access, branch) or await self._seed(branch)
            local = await self.engine.repository.tip(branch)
            if local.commit == commit:
                self.lagging.discard(branch)
                return Tip(commit, local.tree, None)
            await self._refuse_unpushed(branch, local.commit, commit)
            await self._follow(branch, local, commit)
            return Tip(commit, await self.engine.repository.tree_of(commit), None)

    async def _seed(self, branch: str) -> str:
        """Only an empty repository is given the person's commits unasked."""
        if not await traffic.is_empty(*self.access):
            raise ForgeAway(f"{self.repo} has no branch {branch}. Push it with `git push -u origin {branch}`.")
        commit = (await self.engine.repository.tip(branch)).commit
        await traffic.push(*self.access, commit, branch)
        await self._track(branch, commit)
        return commit

    async def _refuse_unpushed(self, branch: str, local: str, theirs: str) -> None:
        """Building on such commits would publish them, and merging past them would strand them."""
        counts = await git(self.engine.project.root, "rev-list", "--left-right", "--count", f"{local}...{theirs}")
        ahead, behind = map(int, counts.split())
        mine = f"{ahead} commit{'s' * (ahead > 1)} that {self.repo} lacks"
        way_out = "or move that work to another branch."
        if ahead and behind:
            raise ForgeAway(
                f"your {branch} has diverged from the forge's, with {mine}. "
                f"Run `git pull --rebase origin {branch}` and push, {way_out}"
            )
        if ahead:
            raise ForgeAway(f"your {branch} has {mine}. Run `git push origin {branch}`, {way_out}")

    async def _follow(self, branch: str, local: Tip, commit: str) -> None:
        try:
            await self.engine.repository.fast_forward(branch, local, commit)
        except GitError as error:
            if branch not in self.lagging:
                self.lagging.add(branch)
                why = " ".join(str(error).split())[:300]
                self.engine.log(None, "forge.ahead", f"your {branch} stays behind the forge's for now: {why}")
        else:
            self.lagging.discard(branch)
            await self._track(branch, commit)

    async def _track(self, branch: str, commit: str) -> None:
        """Or `git status` would call these commits unpushed. The person's own fetch may hold the ref."""
        await git(self.engine.project.root, "update-ref", f"refs/remotes/origin/{branch}", commit, ok=(0, 1, 128))


@cache
def forge_of(engine: "Engine", remote: Remote) -> Forge:
    return Forge(engine, remote)
