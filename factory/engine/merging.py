"""The queue's jobs: build a candidate, check it, and move the main line to exactly that commit."""

from typing import TYPE_CHECKING

from factory.engine.folders import EDITS_IN_THE_WAY, commit_message
from factory.engine.main_line import MergeRefused, main_line
from factory.git.command import GitError
from factory.model.task import Candidate
from factory.model.verdict import Verdict
from factory.policy import queue

if TYPE_CHECKING:
    from factory.engine.core import Engine


async def stack(engine: "Engine", key: str) -> None:
    task, repository = engine.state.task(key), engine.repository
    behind = next(place.behind for place in queue.places(engine.state) if place.task.key == key)
    line = await main_line(engine, task.run)
    onto, offered = behind or (await line.tip()).commit, line.offered(task)
    if offered and await repository.holds(onto, offered.commit):
        engine.apply(queue.merged, key, offered.commit)  # it landed just as it lost its place
        return
    if onto == task.base:
        candidate = Candidate(behind=behind, onto=onto, commit=task.commit, tree=task.tree)
    elif offered and offered.onto == onto:
        # The same commit again, as approvals and other statuses on a forge belong to it.
        candidate = Candidate(behind=behind, onto=onto, commit=offered.commit, tree=offered.tree)
    else:
        tree, conflicts = await repository.rebase(task.commit, task.base, onto)
        commit = "" if conflicts else await repository.commit(tree, onto, commit_message(engine, task))
        candidate = Candidate(behind=behind, onto=onto, commit=commit, tree=tree, conflicts=conflicts)
    engine.apply(queue.stacked, key, candidate)


async def check(engine: "Engine", key: str) -> None:
    task = engine.state.task(key)
    assert task.candidate
    evidence = await engine.checks.run(task, task.candidate.commit)
    engine.apply(queue.checked, key, evidence, bool(engine.settings.project.review))


async def land(engine: "Engine", key: str) -> None:
    """The first candidate has its verdict, which counts only if the main line is still where it was built."""
    task = engine.state.task(key)
    candidate = task.candidate
    assert candidate
    line = await main_line(engine, task.run)
    await line.catch_up(key)
    if engine.state.task(key).candidate != candidate:
        return
    passed, tip = candidate.verdict is Verdict.PASS, await line.tip()
    refusal: GitError | MergeRefused | None = None
    if passed and tip.commit == candidate.onto:
        try:
            await line.advance(task, candidate, tip)
        except (GitError, MergeRefused) as error:
            tip, refusal = await line.tip(), error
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
    elif isinstance(refusal, MergeRefused):
        engine.apply(queue.obstructed, key, str(refusal))
    elif edited := await engine.repository.edits_in_the_way(tip, candidate.onto, candidate.commit):
        engine.apply(queue.obstructed, key, f"{EDITS_IN_THE_WAY}: commit or undo those in {', '.join(edited[:5])}")
    else:
        engine.apply(queue.obstructed, key, f"git will not merge it now: {' '.join(str(refusal).split())[:300]}")
