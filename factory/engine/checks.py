"""Runs checks, each in a clean checkout, so that nothing uncommitted can make one pass."""

import asyncio
import hashlib
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from factory.engine.folders import reach_of
from factory.errors import FactoryError
from factory.git.worktree import Worktree
from factory.model.settings import Role
from factory.model.task import Task
from factory.model.verdict import Evidence, Verdict
from factory.policy.state import Draft
from factory.policy.verdicts import must_repeat_alone, objection_in
from factory.verification.check import run_check
from factory.verification.detect import Proposal, propose_check

if TYPE_CHECKING:
    from factory.engine.core import Engine

_FULL_BYTES = 1_000_000
_TAKE_TURNS = "checks take turns"


@dataclass(eq=False)
class _Turn:
    alone: bool
    overlapped: bool = False


class Checks:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._in_use: set[Path] = set()
        self._waiting: list[_Turn] = []
        self._running: list[_Turn] = []

    def commands(self, run_id: str) -> Proposal:
        """The project's check and set-up: as set, or else as proposed from what the project uses."""
        project, run = self._engine.settings.project, self._engine.state.runs[run_id]
        if project.check:
            return Proposal(project.check, project.setup)
        proposal = Proposal(run.check, run.setup) if run.check else propose_check(self._engine.project.root)
        return Proposal(proposal.check, project.setup or proposal.setup) if proposal else Proposal("", project.setup)

    def has_check(self, task: Task) -> bool:
        return bool(task.plan.check or self.commands(task.run).check)

    async def run(self, task: Task, commit: str) -> list[Evidence]:
        if not self.has_check(task):
            return []
        # Under the settings that were found to clash, so that changing either lets checks overlap again.
        clash = f"{self._engine.settings.project.checks} {self.commands(task.run).check}"
        take_turns = bool(self._engine.record.fact(_TAKE_TURNS, _digest(clash), bool))
        async with self._turn(alone=take_turns) as turn:
            evidence = await self._run_once(task, commit)
        if must_repeat_alone(evidence, turn.overlapped):
            async with self._turn(alone=True):
                first, evidence = evidence, await self._run_once(task, commit)
            if not objection_in(evidence):
                self._engine.apply(_take_turns, task, _digest(clash), first[-1].reason)
        return evidence

    @asynccontextmanager
    async def checkout(self, commit: str) -> AsyncIterator[Path]:
        folders = (self._engine.project.worktrees / f"check-{number}" for number in count(1))
        self._in_use.add(folder := next(folder for folder in folders if folder not in self._in_use))
        try:
            await Worktree(self._engine.repository, folder).reset(commit)
            yield folder
        finally:
            self._in_use.remove(folder)

    async def clear(self) -> None:
        for folder in list(self._engine.project.worktrees.glob("check-*")):
            if folder not in self._in_use:
                self._in_use.add(folder)
                try:
                    await Worktree(self._engine.repository, folder).remove()
                finally:
                    self._in_use.remove(folder)

    async def _run_once(self, task: Task, commit: str) -> list[Evidence]:
        engine, commands = self._engine, self.commands(task.run)
        steps = [
            (commands.setup, True),
            *((command, False) for command in dict.fromkeys((commands.check, task.plan.check))),
        ]
        evidence: list[Evidence] = []
        async with self.checkout(commit) as folder:
            for command, is_setup in steps:
                if command and all(item.verdict is Verdict.PASS for item in evidence):
                    # Set-up installs packages, so it keeps the network that a role may lack.
                    role = task.role or Role()
                    reach = reach_of(engine, replace(role, may_use_network=role.may_use_network or is_setup), folder)
                    timeout = engine.settings.project.check_timeout
                    result = await run_check(engine.project, command, reach, timeout, "setup" if is_setup else "check")
                    if result.verdict is not Verdict.PASS and shutil.disk_usage(folder).free < _FULL_BYTES:
                        raise FactoryError(f"the disk that holds {folder} is full, so it cannot be checked")
                    output = await asyncio.to_thread(engine.redactor.text, result.output)  # before anything cuts it
                    evidence.append(replace(result, commit=commit, output=output))
        return evidence

    @asynccontextmanager
    async def _turn(self, alone: bool) -> AsyncIterator[_Turn]:
        most = self._engine.settings.project.checks

        def may_start(_: object) -> bool:
            room = len(self._running) < (1 if alone else most) and not any(other.alone for other in self._running)
            return room and self._waiting[0] is turn

        self._waiting.append(turn := _Turn(alone))
        try:
            await self._engine.until(may_start)
        finally:
            self._waiting.remove(turn)
            self._engine.wake()
        self._running.append(turn)
        for other in self._running:
            other.overlapped |= len(self._running) > 1
        try:
            yield turn
        finally:
            self._running.remove(turn)
            self._engine.wake()


def _take_turns(draft: Draft, task: Task, settings: str, reason: str) -> None:
    draft.remember(_TAKE_TURNS, settings, True)
    text = f"a check failed beside others ({reason}) and passed alone, so this project's checks now take turns"
    draft.log(task, "checks.take_turns", text)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
