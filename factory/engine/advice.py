"""The decision model's say in a task: which model starts it, and whether the person should see its change."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from factory.engine.consulting import Consultant, configured, name_of
from factory.errors import FactoryError
from factory.model.plan import PlannedTask
from factory.model.question import LIMIT_SECONDS, Cheaper, Question
from factory.model.settings import Role
from factory.model.task import Extent, Stage, Task
from factory.model.usage import Usage
from factory.policy import questions
from factory.proxy.grant import Grant
from factory.proxy.pricing import add_price
from factory.settings.config import DecisionModel, choose_alternative, choose_model

if TYPE_CHECKING:
    from factory.engine.core import Engine

_TOKEN_KINDS = ("input", "output", "cache_read", "cache_write")


class _Choice(NamedTuple):
    name: str
    block: DecisionModel
    question: Question
    role: Role
    cheaper: dict[str, Cheaper]


class Adviser(Consultant):
    def __init__(self, engine: "Engine") -> None:
        super().__init__(engine)
        self.asking: dict[str, asyncio.Task[None]] = {}
        self._too_late: set[str] = set()  # their pi was started without the answer

    def start(self, name: str, ask: Callable[[], Coroutine[None, None, None]]) -> None:
        """Once for each name. It outlives the job that wanted it, so that what is paid for is recorded."""

        def ended(task: asyncio.Task[None]) -> None:
            del self.asking[name]
            self._too_late.discard(name)
            self._engine.wake()
            if not task.cancelled() and (error := task.exception()):
                logging.error("A question to the decision model failed", exc_info=error)

        if name not in self.asking and self.recall(name) is None:
            self.asking[name] = asyncio.create_task(ask())
            self.asking[name].add_done_callback(ended)

    def cheaper_for(self, task: Task) -> Cheaper | None:
        """From the record alone. One that has started before gets its role's own: its provider failed it."""
        choice = self._choice(task.run, task.plan) if task.started is None else None
        asked = self.recall(choice.name) if choice else None
        return asked.cheaper if asked else None

    def ask_model(self, run: str, planned: PlannedTask) -> str:
        """Gives the question's name, or nothing if there is no choice to make."""
        if (choice := self._choice(run, planned)) is None:
            return ""
        self.start(choice.name, lambda: self._choose(run, planned.id, choice))
        return choice.name

    @asynccontextmanager
    async def choosing_model(self, key: str) -> AsyncIterator[None]:
        """Asks meanwhile, then waits if the task is not yet needed or opens its run. A hand-off never waits."""
        engine, task = self._engine, self._engine.state.task(key)
        if task.started is not None or (choice := self._choice(task.run, task.plan)) is None:
            yield
            return
        opens_run = task.stage is Stage.WORKING and not any(t.begun for t in engine.state.tasks[task.run].values())
        if opens_run or task.stage is Stage.PENDING:
            self.ask_model(task.run, task.plan)
        deadline = asyncio.get_running_loop().time() + LIMIT_SECONDS if opens_run else None
        yield

        def is_over(_: object) -> bool:
            needed = not opens_run and engine.state.task(key).stage is not Stage.PENDING
            return needed or choice.name not in self.asking or choice.name in self._too_late

        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                await engine.until(is_over)
        if choice.name in self.asking:
            self._too_late.add(choice.name)

    def ask_about_merge(self, task: Task, extent: Extent, patch: str) -> str:
        if (block := configured()) is None:
            return ""
        name = name_of(task.run, task.id, "merge", task.base, task.tree)

        async def ask() -> None:
            asked = await self.ask(block, questions.should_be_seen(task.plan, extent, patch), task.run, task.id)
            self.keep(name, asked, questions.doubt_in(asked.answer))

        self.start(name, ask)
        return name

    async def doubt(self, name: str) -> str:
        """What came of `ask_about_merge`."""
        await self._engine.until(lambda _: name not in self.asking)
        asked = self.recall(name) if name else None
        return asked.effect if asked else ""

    def _choice(self, run: str, planned: PlannedTask) -> _Choice | None:
        try:
            role = self._engine.settings.role(planned.role)
            if not role.cheaper_models or (block := configured()) is None:
                return None
            role = self._engine.models.pin(role)
        except FactoryError:  # reported when the task starts
            return None
        own, cheaper = f"{role.provider}/{role.model}", {}
        for entry in role.cheaper_models:
            with suppress(FactoryError):  # doctor names an entry that cannot be used
                provider, model = choose_alternative(role, entry)
                if (option := f"{provider.name}/{model}") != own:
                    cheaper[option] = Cheaper(
                        role=planned.role, provider=provider.name, model=model, instead_of=own, prices=None
                    )
        question = questions.which_model(planned, own, list(cheaper))
        return _Choice(name_of(run, planned.id, question), block, question, role, cheaper) if cheaper else None

    async def _choose(self, run: str, task: str, choice: _Choice) -> None:
        asked, prices = await asyncio.gather(
            self.ask(choice.block, choice.question, run, task), _prices_of(choice.role)
        )
        cheaper = questions.pick_model(asked.answer, choice.cheaper)
        found = self._engine.state.tasks.get(run, {}).get(task)
        if cheaper is None or choice.name in self._too_late or (found and found.started is not None):
            self.keep(choice.name, asked)
        else:
            asked = replace(asked, cheaper=replace(cheaper, prices=prices))
            self.keep(choice.name, asked, f"{questions.summarise(asked)}, in place of {cheaper.instead_of}")


async def _prices_of(role: Role) -> tuple[float, ...] | None:
    provider, model = choose_model(role)
    grant = Grant("", provider.name, provider.api, provider.base_url, "", prices=provider.prices)
    nothing, found = Usage(provider=provider.name, model=model), []
    for kind in _TOKEN_KINDS:
        if (cost := (await add_price(replace(nothing, **{kind: 1000}), grant)).cost) is None:
            return None
        found.append(cost / 1000)
    return tuple(found)
