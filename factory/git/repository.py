"""The project's repository: its main line, and the commits we make for it."""

import asyncio
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from factory.errors import BadInput
from factory.git.command import GitError, git, git_sync


class Tip(NamedTuple):
    commit: str
    tree: str
    checkout: Path | None  # the folder that has the branch checked out


class Rebased(NamedTuple):
    tree: str  # holds conflict markers where there are conflicts
    conflicts: tuple[str, ...]


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        # git reads every worktree's files when it lists them, and fails on one that is half made.
        self.worktree_list = asyncio.Lock()

    @cached_property
    def _identity(self) -> dict[str, str]:
        name = git_sync(self.root, "config", "--default", "", "user.name").strip() or "factory"
        email = git_sync(self.root, "config", "--default", "", "user.email").strip() or "factory@localhost"
        return {
            f"GIT_{who}_{what}": value
            for who in ("AUTHOR", "COMMITTER")
            for what, value in (("NAME", name), ("EMAIL", email))
        }

    async def open_main_line(self, plan_file: str = "") -> str:
        """The checked-out branch, which a new run merges into. An empty repository gets an empty first commit."""
        if not (self.root / ".git").exists():
            raise BadInput(f"{self.root} is not a git repository. Run `factory init` to start one here.")
        ref = (await git(self.root, "symbolic-ref", "-q", "HEAD", ok=(0, 1))).strip()
        if not ref:
            raise BadInput(
                "No branch is checked out, so there is nothing to merge into. Run `git switch BRANCH` first."
            )
        if not await git(self.root, "rev-parse", "-q", "--verify", ref, ok=(0, 1)):
            files = (await git(self.root, "ls-files", "-zco", "--exclude-standard")).split("\0")
            if {Path(file).name for file in files} - {"", Path(plan_file).name}:
                unseen = "Nothing is committed here yet, so workers would see none of your files."
                raise BadInput(f"{unseen} Commit them, or run `factory init`, which leaves out secrets.")
            empty = (await git(self.root, "mktree")).strip()
            await git(self.root, "update-ref", ref, await self.commit(empty, None, "Start the project"), "")
        return ref.removeprefix("refs/heads/")

    async def tip(self, branch: str) -> Tip:
        async with self.worktree_list:
            fields = "--format=%(refname)%00%(objectname)%00%(tree)%00%(worktreepath)"
            found = await git(self.root, "for-each-ref", fields, f"refs/heads/{branch}")
        if not found.startswith(f"refs/heads/{branch}\0"):
            raise GitError(f"the branch {branch} no longer exists")
        _, commit, tree, checkout = found.removesuffix("\n").split("\0")
        return Tip(commit, tree, Path(checkout) if checkout else None)

    async def tree_of(self, commit: str) -> str:
        return (await git(self.root, "rev-parse", f"{commit}^{{tree}}")).strip()

    async def commit(self, tree: str, parent: str | None, message: str) -> str:
        parents = ("-p", parent) if parent else ()
        text = message.replace("\0", "")
        return (await git(self.root, "commit-tree", tree, *parents, input=text, env=self._identity)).strip()

    async def rebase(self, commit: str, base: str, onto: str) -> Rebased:
        """The change from `base` to `commit`, applied to `onto`. No folder is touched."""
        # A stand-in parent fixes the merge base. The real one would bring back what a rewritten main line dropped.
        latest = await self.commit(f"{onto}^{{tree}}", base, "The latest work")
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        tree, *conflicts = (
            (await git(self.root, "merge-tree", *options, latest, commit, ok=(0, 1))).rstrip("\0").split("\0")
        )
        return Rebased(tree, tuple(conflicts))

    async def holds(self, tip: str, commit: str) -> bool:
        return not await git(self.root, "rev-list", "-1", commit, f"^{tip}")

    async def fast_forward(self, branch: str, tip: Tip, commit: str) -> None:
        """Move the branch to a child of `tip`. git refuses if that would touch the person's edits, or it has moved."""
        if tip.checkout:
            options = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-verify-signatures", "--no-squash")
            await git(tip.checkout, "merge", "-q", *options, commit, env=self._identity)
        elif await self._is_being_rebased(branch):
            raise GitError(f"{branch} is being rebased")
        else:
            ref = f"refs/heads/{branch}"
            await git(self.root, "update-ref", "-m", "factory: merge", ref, commit, tip.commit, env=self._identity)

    async def edits_in_the_way(self, tip: Tip, base: str, commit: str) -> list[str]:
        """The person's uncommitted files that the change from `base` to `commit` also touches."""
        if not tip.checkout:
            return []
        touched = (await git(self.root, "diff-tree", "-r", "--name-only", "-z", base, commit)).split("\0")
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
        dirty = {entry[3:] for entry in (await git(tip.checkout, "status", *options)).split("\0") if entry}
        folders = tuple(path for path in dirty if path.endswith("/"))
        return [
            path for path in touched if path in dirty or (path.startswith(folders) and (tip.checkout / path).exists())
        ]

    async def _is_being_rebased(self, branch: str) -> bool:
        common = Path(
            (await git(self.root, "rev-parse", "--path-format=absolute", "--git-common-dir")).removesuffix("\n")
        )
        names = (*common.glob("rebase-*/head-name"), *common.glob("worktrees/*/rebase-*/head-name"))
        return any(name.read_text().strip() == f"refs/heads/{branch}" for name in names)
