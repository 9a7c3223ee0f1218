"""Keeps exactly the wanted jobs running."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING

from factory.errors import FactoryError
from factory.model.decision import Kind
from factory.policy import ceo, planning, work
from factory.policy.jobs import Do, Job

if TYPE_CHECKING:
    from factory.engine.core import Engine

_IN_ITS_FOLDER = (Do.ATTEND, Do.COMMIT, Do.CLEAR, Do.UNBLOCK)
_REST_SECONDS = 2.0


class Runner:
    def __init__(self, engine: "Engine", handlers: Mapping[Do, Callable[[str], Awaitable[None]]]) -> None:
        self._engine = engine
        self._handlers = handlers
        self._running: dict[Job, asyncio.Task[None]] = {}
        self._ending: dict[asyncio.Task[None], Job] = {}
        self.on = False

    @property
    def jobs(self) -> list[Job]:
        return [*self._running, *self._ending.values()]

    def is_retired(self) -> bool:
        """Whether the job that asks has made itself unwanted. It is not cancelled for that, so it must return."""
        return asyncio.current_task() in self._ending

    def is_tidying(self, run: str) -> bool:
        tidying = [*self._ending.values(), *(job for job in self._running if job.do is Do.CLEAR)]
        return any(job.subject.startswith(f"{run}/") for job in tidying)

    def keep(self, wanted: list[Job]) -> None:
        wanted = wanted if self.on else []
        for job in self._running.keys() - set(wanted):
            running = self._running.pop(job)
            self._ending[running] = job
            if running is not asyncio.current_task():  # that one has just given its result
                running.cancel()
        for job in wanted:
            if job not in self._running:
                earlier = [running for running, other in self._ending.items() if _lane(other) == _lane(job)]
                self._running[job] = running = asyncio.create_task(self._run(job, earlier))
                running.add_done_callback(self._ended)

    async def end_all(self) -> None:
        self.on = False
        self.keep([])
        await asyncio.gather(*self._ending, return_exceptions=True)

    async def _run(self, job: Job, earlier: list[asyncio.Task[None]]) -> None:
        if earlier:
            await asyncio.wait(earlier)
        try:
            await self._handlers[job.do](job.subject)
        except Exception as error:
            if not isinstance(error, FactoryError):
                logging.exception("%s failed", job)
            if self._running.get(job) is asyncio.current_task():
                await self._report(job, str(error) if isinstance(error, FactoryError | OSError) else repr(error))

    async def _report(self, job: Job, reason: str) -> None:
        """Nothing stalls in silence: whatever stopped a job is shown where the person looks."""
        try:
            if job.do is Do.PLAN:
                self._engine.apply(planning.planning_failed, job.subject, Kind.UNPLANNED, reason)
            elif job.do is Do.CONVERSE:
                self._engine.apply(ceo.replied, job.subject, f"I could not answer: {reason}")
            elif job.do in (Do.CLEAR, Do.UNBLOCK):
                self._engine.apply(work.cleared if job.do is Do.CLEAR else work.unblocked, job.subject)
            else:
                self._engine.apply(work.blocked, job.subject, reason)
        except Exception:
            logging.exception("The record cannot be written")
        if job in self._running:
            await asyncio.sleep(_REST_SECONDS)

    def _ended(self, running: asyncio.Task[None]) -> None:
        if self._ending.pop(running, None):
            self._engine.wake()
        else:  # it is still wanted, so it starts again
            self._running = {job: other for job, other in self._running.items() if other is not running}
            self._engine.reconcile()


def _lane(job: Job) -> tuple[str, Do | None]:
    """Jobs in one lane use the same folder or process, so one waits for another to finish ending."""
    return job.subject, None if job.do in _IN_ITS_FOLDER else job.do
