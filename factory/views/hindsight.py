"""What the main line shows of a merge afterwards: that it was undone, or that it took assertions out of tests."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from factory.git.command import git_sync

MOST_COMMITS = 1000
_MOST_COMPARED = 200
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,64})")
_ASSERTS = re.compile(
    r"[-+]\s*(?:await\s+)?(?:(?:self|t)\.)?(?:[Aa]ssert|expect\b|require\.|EXPECT_|ASSERT_|Error|Fatal)"
)
_PATCHES = ("diff-tree", "--stdin", "-r", "-p", "-U0", "--no-prefix", "--no-ext-diff", "--no-textconv")


class Commit(NamedTuple):
    id: str
    at: float
    message: str
    files: dict[str, tuple[str, str]]  # by path: its blob before and after


class Hindsight(NamedTuple):
    reverted: dict[str, tuple[str, float]]  # by merged commit: the commit that undid it, and when
    lost_assertions: dict[str, int]


@lru_cache(maxsize=4)
def look_back(root: Path, tip: str, merged: frozenset[str]) -> Hindsight:
    from factory.verification.gates import is_test

    commits = list(_read_commits(root, tip))[::-1]
    ours = {commit.id: commit for commit in commits if commit.id in merged and commit.files}
    reverted = _find_mirrored(root, commits, ours) | _find_restored(commits, ours)
    for commit in commits:
        for named in _REVERTS.findall(commit.message):
            reverted |= {name: (commit.id, commit.at) for name in merged if name.startswith(named)}
    edited = {path for one in ours.values() for path, (old, _) in one.files.items() if old.strip("0") and is_test(path)}
    suspects = [one for one in ours.values() if not edited.isdisjoint(one.files)][-_MOST_COMPARED:]
    tests = {one.id: tuple(filter(is_test, one.files)) for one in suspects}
    lost = {name: _count_lost(root, name, paths) for name, paths in tests.items() if len(paths) <= _MOST_COMPARED}
    return Hindsight(reverted, {name: count for name, count in lost.items() if count > 0})


def _read_commits(root: Path, tip: str) -> Iterator[Commit]:
    options = ("--raw", "--no-abbrev", "--no-renames", "--no-show-signature", "--diff-merges=first-parent", "-z")
    log = git_sync(root, "log", "--first-parent", *options, f"-{MOST_COMMITS}", "--format=%H %ct %B", tip, "--")
    fields, commit = iter(log.split("\0")), None
    for field in fields:
        if commit and field.lstrip("\n").startswith(":"):
            _, _, old, new, _ = field.split()
            commit.files[next(fields)] = (old, new)
        elif field.strip():
            if commit:
                yield commit
            name, at, message = field.lstrip("\n").split(" ", 2)
            commit = Commit(name, float(at), message, {})
    if commit:
        yield commit


def _find_restored(commits: Iterable[Commit], ours: Mapping[str, Commit]) -> dict[str, tuple[str, float]]:
    """Every file that it touched is again as it was before, in however many commits and among whatever else."""
    found: dict[str, tuple[str, float]] = {}
    present: dict[str, str] = {}
    undone_by: dict[tuple[str, str], list[Commit]] = defaultdict(list)  # by path and earlier blob
    for commit in commits:
        present |= {path: new for path, (_, new) in commit.files.items()}
        for one in {
            one.id: one for p, (_, new) in commit.files.items() for one in undone_by.get((p, new), ())
        }.values():
            if all(present[path] == old for path, (old, _) in one.files.items()):
                found.setdefault(one.id, (commit.id, commit.at))
        if commit.id in ours:
            for path, (old, new) in commit.files.items():
                undone_by[path, old] += [commit] * (old != new)
    return found


def _find_mirrored(root: Path, commits: Iterable[Commit], ours: Mapping[str, Commit]) -> dict[str, tuple[str, float]]:
    """A later commit is its patch backwards, although other work has changed the same files in between."""
    earlier: dict[frozenset[str], list[str]] = defaultdict(list)
    later: list[Commit] = []
    for commit in commits:
        if commit.id in ours:
            earlier[frozenset(commit.files)].append(commit.id)
        elif frozenset(commit.files) in earlier:
            later.append(commit)
    if not (later := later[-_MOST_COMPARED:]):
        return {}
    suspects = {name for one in later for name in earlier[frozenset(one.files)][-_MOST_COMPARED:]}
    forwards = _patch_ids(root, [one.id for one in later])
    undoing = {forwards[one.id]: (one.id, one.at) for one in later if one.id in forwards}
    backwards = _patch_ids(root, suspects, "-R").items()
    return {
        name: undoing[patch] for name, patch in backwards if patch in undoing and undoing[patch][1] >= ours[name].at
    }


def _patch_ids(root: Path, commits: Iterable[str], *options: str) -> dict[str, str]:
    patches = git_sync(root, *_PATCHES, *options, input="".join(f"{name}\n" for name in commits))
    return {name: patch for patch, name in map(str.split, git_sync(root, "patch-id", input=patches).splitlines())}


@lru_cache(maxsize=2 * _MOST_COMPARED)
def _count_lost(root: Path, commit: str, paths: tuple[str, ...]) -> int:
    """Net, over all its tests, so that moving an assertion is ordinary work."""
    patch = git_sync(root, "--literal-pathspecs", *_PATCHES, "--", *paths, input=f"{commit}\n")
    return sum(1 if line[0] == "-" else -1 for line in patch.split("\n") if _ASSERTS.match(line))
