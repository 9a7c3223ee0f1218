"""Looks round now and then: takes up outside changes, and lets go of what is no longer needed."""

import asyncio
import shutil

from factory.engine.core import Engine
from factory.git.worktree import TRASH
from factory.launcher import confinement
from factory.model.run import RunState
from factory.policy.state import Draft

_EVERY_SECONDS = 2.0


async def serve(engine: Engine) -> None:
    tidying = asyncio.Lock()

    async def tidy() -> None:
        async with tidying:
            if all(run.state is RunState.FINISHED for run in engine.state.runs.values()):
                await engine.checks.clear()

    engine.before_rest.append(tidy)
    unconfined = await asyncio.to_thread(confinement.unavailable)
    if unconfined != engine.record.fact("engine", "unconfined", str):  # for Home to show
        engine.apply(Draft.remember, "engine", "unconfined", unconfined)
    for trash in engine.project.worktrees.glob(f"{TRASH}*"):
        await asyncio.to_thread(shutil.rmtree, trash, ignore_errors=True)
    while True:
        await asyncio.sleep(_EVERY_SECONDS)
        engine.refresh()
        if not any(watcher.screen for watcher in engine.feed.watchers):
            for key in list(engine.slots.watched):
                engine.slots.unwatch(key)
        _forget_finished_runs(engine)
        await tidy()


def _forget_finished_runs(engine: Engine) -> None:
    state = engine.state
    in_use = [job.subject for job in engine.runner.jobs] + [message.to for message in state.messages.values()]
    in_use += [decision.run for decision in state.decisions.values()] + [key or "" for key in engine.feed.live.slots]
    kept = {key.partition("/")[0] for key in in_use}
    for run in [run.id for run in state.runs.values() if run.state is RunState.FINISHED and run.id not in kept]:
        del state.runs[run], state.tasks[run]
