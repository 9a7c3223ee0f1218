"""The tree. Only what is unfolded is read, and a long folder a stretch at a time."""

import os
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache
from itertools import islice
from pathlib import Path

from msgspec import Struct

from factory.errors import FactoryError
from factory.git.command import GitError, git_sync
from factory.git.worktree import task_folder
from factory.model.task import Task
from factory.paths import Project
from factory.record.reader import Reader
from factory.views.outcome import outcome
from panels.kit.theme import mark

PROJECT, OUTPUT, RECORD = "project", "output", "record"
STRETCH = 300  # entries of one folder, before a row that offers more
MOST_COPIED = 100_000_000  # bytes
_STILL_SECONDS = 2
_UNLISTED = (".git", ".factory")  # the second holds raw conversations


class Kind(Enum):
    FOLDER = auto()
    FILE = auto()
    RUNS = auto()
    RUN = auto()
    TASK = auto()
    MORE = auto()
    NOTE = auto()


class Node(Struct, frozen=True):
    key: str  # its parent's, a slash, and its own name
    label: str
    kind: Kind
    path: Path | None = None
    base: Path | None = None  # a link that leads out of this is not followed
    task: str | None = None
    blob: str = ""  # COMMIT:PATH, for a file that only git has
    sign: tuple[str, str] | None = None
    depth: int = 0

    @property
    def folds(self) -> bool:
        return self.kind in (Kind.FOLDER, Kind.RUNS, Kind.RUN, Kind.TASK)

    @property
    def parent(self) -> str:
        return self.key.rpartition("/")[0]


def read_tree(record: Reader, unfolded: Mapping[str, int], found: str = "") -> list[Node]:
    """`unfolded` says, by key, how many entries to list. The way to the key `found` is listed whatever the limit."""

    def walk(node: Node) -> Iterator[Node]:
        yield node
        if node.folds and (limit := unfolded.get(node.key)):
            try:
                children, number = _children(record, node, limit, found)
                note = "" if number else "empty" if node.depth else "none yet: press g"
            except (OSError, FactoryError) as error:
                children, number, note = [], 0, getattr(error, "strerror", None) or str(error)
            for child in children:
                yield from walk(child)
            if note:
                yield _child(node, "\0note", note, Kind.NOTE)
            elif number > len(children):
                yield _child(node, "\0more", f"{number - len(children):,} more…", Kind.MORE)

    project = record.project
    roots = (
        Node(PROJECT, "Project", Kind.FOLDER, project.root, project.root),
        Node(OUTPUT, "Task output", Kind.RUNS),
        Node(RECORD, "Record", Kind.FOLDER, project.runs, project.runs),
    )
    return [node for root in roots for node in walk(root)]


def place_of(project: Project, node: Node) -> Path:
    """Where the node's content is on disk. What only git has is copied out."""
    if node.blob:
        return _copy_of(project, node.blob)
    if not (node.path and node.base):
        raise FactoryError(f"{node.label} is not a file.")
    real, base = Path(os.path.realpath(node.path)), node.base.resolve()
    if not real.is_relative_to(base) or any(part.lower() in _UNLISTED for part in real.relative_to(base).parts):
        raise FactoryError("This is a link to a place outside the project's files, so it is not followed.")
    return real


def file_names(project: Project) -> list[str]:
    """Every file of the project that git does not ignore."""
    try:
        names = git_sync(project.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    except GitError:
        names = []
        for folder, folders, files in os.walk(project.root):
            folders[:] = [name for name in folders if name not in _UNLISTED]
            names += [str(Path(folder, name).relative_to(project.root)) for name in files]
    return [name for name in dict.fromkeys(names) if name and not name.startswith(".factory/")]


def _child(parent: Node, name: str, label: str, kind: Kind, **fields: object) -> Node:
    return Node(f"{parent.key}/{name}", label, kind, depth=parent.depth + 1, **fields)  # type: ignore[arg-type]


def _children(record: Reader, node: Node, limit: int, found: str) -> tuple[list[Node], int]:
    """The first `limit`, and how many there are."""
    if node.kind is Kind.FOLDER:
        return _entries(record.project, node, limit, found)
    if node.kind is Kind.RUNS:
        runs = record.rows("SELECT id, json_extract(body, '$.goal') FROM runs ORDER BY number DESC")
        return [_child(node, run, f"{run} {goal}", Kind.RUN) for run, goal in runs[:limit]], len(runs)
    if node.kind is Kind.RUN:
        run = outcome(record, node.key.rpartition("/")[2])
        begun = [task for task in run.tasks if task.started]
        return [
            _child(node, t.id, f"{t.id} {t.title}", Kind.TASK, task=f"{run.run}/{t.id}", sign=mark(t.state))
            for t in begun[:limit]
        ], len(begun)
    task = record.task(node.task or "")
    return [_output(record.project, node, task, name) for name in task.extent.files[:limit]], len(task.extent.files)


def _output(project: Project, parent: Node, task: Task, name: str) -> Node:
    key, folder = name.replace("/", "\0"), task_folder(project, task)
    if task.base and folder.exists():
        return _child(parent, key, name, Kind.FILE, path=folder / name, base=folder, task=task.key)
    commit = (task.landed or task.abandoned or (task.commit,))[-1]
    return _child(parent, key, name, Kind.FILE, blob=f"{commit}:{name}", task=task.key)


def _entries(project: Project, node: Node, limit: int, found: str) -> tuple[list[Node], int]:
    if node.key == RECORD and not project.runs.exists():
        return [], 0
    folder = place_of(project, node)
    status = folder.stat()
    # A folder's time is coarse, so a listing is kept only once the folder has been still for a moment.
    version = status.st_ctime_ns if time.time() - status.st_ctime > _STILL_SECONDS else time.monotonic_ns()
    entries = _listing(folder, version, node.key.startswith(RECORD))
    first = dict(islice(entries.items(), limit))
    if (sought := found.removeprefix(f"{node.key}/").partition("/")[0]) in entries:
        first[sought] = entries[sought]
    return [
        _child(node, name, name, Kind.FILE if is_file else Kind.FOLDER, path=folder / name, base=node.base)
        for name, is_file in first.items()
    ], len(entries)


@lru_cache(maxsize=16)
def _listing(folder: Path, version: int, by_number: bool) -> dict[str, bool]:
    """Whether each name is a file's, folders first. `by_number` puts R2 before R10."""
    with os.scandir(folder) as listing:
        entries = [(not _is_folder(e), e.name.lower(), e.name) for e in listing if e.name not in _UNLISTED]
    if by_number:
        entries = [(is_file, re.sub(r"\d+", lambda n: n[0].zfill(9), low), name) for is_file, low, name in entries]
    return {name: is_file for is_file, _, name in sorted(entries)}


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a loop of links
        return False


def _copy_of(project: Project, blob: str) -> Path:
    try:
        name = git_sync(project.root, "rev-parse", "--verify", "--end-of-options", blob).strip()
        size = int(git_sync(project.root, "cat-file", "-s", name))
    except GitError:
        raise FactoryError("The task removed this file, or git no longer has it. Press d for the diff.") from None
    if size > MOST_COPIED:
        raise FactoryError("This file is over the limit of 100 MB for one that is read from git.")
    copy = project.runtime / "documents" / name / Path(blob.partition(":")[2]).name
    if not copy.exists():
        content = git_sync(project.root, "cat-file", "blob", name).encode(errors="surrogateescape")
        shutil.rmtree(copy.parent.parent, ignore_errors=True)  # so that copies never pile up
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    return copy
