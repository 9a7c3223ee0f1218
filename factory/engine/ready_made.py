"""Makes the changes that need no model: a revert, and a decision record."""

from typing import TYPE_CHECKING

from factory.engine import folders
from factory.engine.main_line import main_line
from factory.git.command import git
from factory.git.repository import Rebased, Tip
from factory.git.worktree import Worktree
from factory.model.task import Task
from factory.policy import chores, work

if TYPE_CHECKING:
    from factory.engine.core import Engine


async def make(engine: "Engine", key: str) -> None:
    task = engine.state.task(key)
    role, worktree = folders.role_of(engine, task), folders.worktree_of(engine, task)
    engine.apply(work.claimed, key, worktree.branch or "")
    tip = await (await main_line(engine, task.run)).tip()
    if task.reverts:
        tree, conflicts = await without(engine, engine.state.tasks[task.run][task.reverts], tip)
    else:
        tree, conflicts = await _with_file(worktree, task, tip), ()
    commit = tip.commit
    if conflicts or tree != tip.tree:
        commit = await engine.repository.commit(tree, tip.commit, folders.commit_message(engine, task))
    await worktree.reset(commit)
    engine.apply(chores.made, key, role, tip.commit, commit, tree, conflicts)


async def without(engine: "Engine", task: Task, tip: Tip) -> Rebased:
    """The latest work less all that the task merged."""
    repository, tree, conflicts = engine.repository, tip.tree, dict[str, None]()
    for commit in reversed(task.landed):
        undone = await repository.commit(f"{commit}^^{{tree}}", commit, f"Without {task.id}")
        tree, paths = await repository.rebase(undone, commit, tree)
        conflicts |= dict.fromkeys(paths)
    return Rebased(tree, tuple(conflicts))


async def _with_file(worktree: Worktree, task: Task, tip: Tip) -> str:
    """Through the index alone, so that no link in the project can lead the file elsewhere."""
    await worktree.reset(tip.commit)
    blob = (await git(worktree.path, "hash-object", "-w", "--stdin", input=f"{task.plan.description}\n")).strip()
    await git(worktree.path, "update-index", "--add", "--cacheinfo", "100644", blob, task.writes)
    return (await git(worktree.path, "write-tree")).strip()
