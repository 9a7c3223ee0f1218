"""The queue's jobs: build a candidate, check it, and move the main line to exactly that commit."""

from typing import TYPE_CHECKING

from factory.engine.folders import EDITS_IN_THE_WAY, commit_message
from factory.git.command import GitError
from factory.git.repository import Tip
from factory.model.task import Candidate, Task
from factory.model.verdict import Verdict
from factory.policy import queue

if TYPE_CHECKING:
    from factory.engine.core import Engine


async def stack(engine: "Engine", key: str) -> None:
    task, repository = engine.state.task(key), engine.repository
    behind = next(place.behind for place in queue.places(engine.state) if place.task.key == key)
    onto = behind or (await _tip(engine, task)).commit
    if task.candidate and queue.is_landing(task) and await repository.holds(onto, task.candidate.commit):
        engine.apply(queue.merged, key, task.candidate.commit)  # it landed just as it lost its place
        return
    if onto == task.base:
        candidate = Candidate(behind=behind, onto=onto, commit=task.commit, tree=task.tree)
    else:
        tree, conflicts = await repository.rebase(task.commit, task.base, onto)
        commit = "" if conflicts else await repository.commit(tree, onto, commit_message(engine, task))
        candidate = Candidate(behind=behind, onto=onto, commit=commit, tree=tree, conflicts=conflicts)
    engine.apply(queue.stacked, key, candidate)


async def check(engine: "Engine", key: str) -> None:
    task = engine.state.task(key)
    assert task.candidate
    engine.apply(queue.checked, key, await engine.checks.run(task, task.candidate.commit))


async def land(engine: "Engine", key: str) -> None:
    """The first candidate has its verdict, which counts only if the main line is still where it was built."""
    task = engine.state.task(key)
    candidate = task.candidate
    assert candidate
    passed, tip, refusal = candidate.verdict is Verdict.PASS, await _tip(engine, task), ""
    if passed and tip.commit == candidate.onto:
        try:
            await engine.repository.fast_forward(engine.state.runs[task.run].branch, tip, candidate.commit)
        except GitError as error:
            tip, refusal = await _tip(engine, task), str(error)
        else:
            engine.apply(queue.merged, key, candidate.commit)
            return
    if tip.commit != candidate.onto:
        if passed and await engine.repository.holds(tip.commit, candidate.commit):
            engine.apply(queue.merged, key, candidate.commit)  # an earlier engine did it, and died before saying so
        else:
            engine.apply(queue.outdated, key)
    elif not passed:
        engine.apply(queue.turned_down, key)
    elif edited := await engine.repository.edits_in_the_way(tip, candidate.onto, candidate.commit):
        engine.apply(queue.obstructed, key, f"{EDITS_IN_THE_WAY}: commit or undo those in {', '.join(edited[:5])}")
    else:
        engine.apply(queue.obstructed, key, f"git will not merge it now: {' '.join(refusal.split())[:300]}")


async def _tip(engine: "Engine", task: Task) -> Tip:
    return await engine.repository.tip(engine.state.runs[task.run].branch)
