"""The main line of a project whose origin is on a forge: it moves by pull request."""

from contextlib import suppress

from factory.engine import forge_pulls
from factory.engine.forge import Forge
from factory.engine.main_line import MergeRefused
from factory.errors import FactoryError
from factory.git.repository import Tip
from factory.integrations.gitea.values import ForgeRefused, MergeResult
from factory.model.task import Candidate, Task
from factory.policy.pulls import PASSED, is_withheld


class ForgeLine:
    def __init__(self, forge: Forge, branch: str) -> None:
        self._forge, self._branch = forge, branch

    async def tip(self) -> Tip:
        return await self._forge.latest(self._branch)

    def offered(self, task: Task) -> Candidate | None:
        pull = forge_pulls.pull_of(self._forge.engine, task.key)
        if pull and pull.onto and pull.base == task.commit and pull.commit not in task.landed:
            return Candidate(behind=None, onto=pull.onto, commit=pull.commit, tree=pull.tree)
        return None

    async def catch_up(self, key: str) -> None:
        async with self._forge.pull_locks[key]:
            with self._forge.blocking():
                await forge_pulls.look(self._forge, key)

    async def advance(self, task: Task, candidate: Candidate, tip: Tip) -> None:
        forge = self._forge
        async with forge.pull_locks[task.key]:
            with forge.blocking():
                try:
                    pull = await forge_pulls.show(forge, task, PASSED, candidate)
                    merge = await forge.api.merge(forge.repo, pull.number, candidate.commit)
                except ForgeRefused as error:  # about this one task, as the forge has just given its tip
                    raise MergeRefused(forge.engine.redactor.text(str(error))) from None
            if merge.result is not MergeResult.MERGED:
                raise MergeRefused(forge.engine.redactor.text(merge.reason))
            with suppress(FactoryError):  # it has landed, whether or not the local branch can follow yet
                await self.tip()

    async def withholds(self, task: Task) -> bool:
        await self.tip()
        forge, pull = self._forge, forge_pulls.pull_of(self._forge.engine, task.key)
        return bool(pull and is_withheld(task, pull) and await forge.api.withholds_merge(forge.repo, pull.number))
