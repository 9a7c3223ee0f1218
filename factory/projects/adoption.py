"""Making a folder a project: a repository for one that has none, and new projects."""

import asyncio
import os
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec import Struct

from factory.errors import BadInput, Conflict
from factory.git.command import git_sync
from factory.git.repository import Repository
from factory.git.worktree import LITTER
from factory.paths import Project
from factory.settings.project import add_role, change_settings, write_starter

MAX_FILES = 50_000
MAX_BYTES = 1_000_000_000
LARGEST_FILE = 50_000_000
_PRIVATE = (".env*", "*.env", "*.p12", "*.pfx", "*.jks")
_TEMPLATES = ("!.env.example", "!.env.sample", "!.env.template")  # scanned like any other file
_DRAFT = ".factory-git-"
_TOO_MUCH = "Open a project's own folder, or list what does not belong in a .gitignore file."


class Started(Struct, frozen=True):
    files: int  # in the first commit
    left_out: dict[str, str]  # each path, and why

    def describe(self, most: int = 20) -> list[str]:
        lines = [f"Started a repository with {self.files:,} file{'' if self.files == 1 else 's'} in its first commit."]
        surprises_first = sorted(self.left_out.items(), key=lambda item: item[1] == "ignored")
        lines += [f"Left out {path}: {why}" for path, why in surprises_first[:most]]
        return lines + ([f"Left out {len(self.left_out) - most:,} more."] if len(self.left_out) > most else [])


def refuse_home(project: Project) -> None:
    if Path.home().resolve().is_relative_to(project.root):
        raise BadInput(
            f"{project.root} holds all your files, so it cannot be a project. "
            "Open a project's own folder, or start one with `factory new DIR`."
        )


def start_repository(project: Project) -> Started:
    """The repository is built aside and moved in whole, so a refusal or a crash leaves the folder without one."""
    root = project.root
    if project.has_repository:
        raise Conflict(f"{root} is a git repository already.")
    refuse_home(project)
    if not os.access(root, os.W_OK):
        raise BadInput(f"{root} is read-only, so no repository can be started in it.")
    with tempfile.TemporaryDirectory(prefix=_DRAFT, dir=root) as name:
        draft = Path(name)

        git_sync(draft, "init", "-qb", git_sync(draft, "config", "--default", "main", "init.defaultBranch").strip())
        started = _commit_first(project, draft)
        (draft / ".git").rename(root / ".git")
    project.adopt()
    return started


def has_commit(project: Project) -> bool:
    return bool(git_sync(project.root, "rev-parse", "-q", "--verify", "HEAD", ok=(0, 1)))


def commit_what_is_here(project: Project) -> Started:
    """For a repository that has no commit yet."""
    refuse_home(project)
    return _commit_first(project, project.root)


def _commit_first(project: Project, repository: Path) -> Started:
    """Through an index of its own, so that a secret which the person has staged stays out too."""
    git_dir = Path(git_sync(repository, "rev-parse", "--absolute-git-dir").removesuffix("\n"))
    (git_dir / "info").mkdir(exist_ok=True)
    with (git_dir / "info/exclude").open("a") as excludes:
        excludes.write("\n".join(("", *LITTER, *_PRIVATE, *_TEMPLATES, "")))
    with tempfile.TemporaryDirectory() as scratch:

        def git(*arguments: str, input: str = "", index: Path = Path(scratch, "index")) -> str:
            where, env = (f"--git-dir={git_dir}", "--work-tree=."), {"GIT_INDEX_FILE": str(index)}
            return git_sync(project.root, *where, *arguments, input=input, env=env, ok=(0, 1))

        files, left_out = _walk(project.root, git)
        left_out |= _find_secrets(project, files)
        kept = [path for path in files if path not in left_out]
        add = partial(git, "update-index", "--add", "-z", "--stdin", input="".join(f"{path}\0" for path in kept))
        add()
        commit = asyncio.run(Repository(repository).commit(git("write-tree").strip(), None, "Start the project"))
        add(index=git_dir / "index")
    git_sync(repository, "update-ref", "HEAD", commit)
    return Started(len(kept), dict(sorted(left_out.items())))


def _walk(root: Path, git: Callable[..., str]) -> tuple[list[str], dict[str, str]]:
    """A level at a time, so that an ignored folder is never entered and a huge tree is never finished."""
    files: list[str] = []
    left_out: dict[str, str] = {}
    folders, room, size = ["."], MAX_FILES, 0
    while folders:
        level: dict[str, os.DirEntry[str]] = {}
        for folder in folders:
            try:
                with os.scandir(root / folder) as entries:
                    level |= {f"{folder}/{entry.name}": entry for entry in islice(entries, room + 1 - len(level))}
            except OSError:
                left_out[f"{folder[2:]}/"] = "cannot be read"
            if len(level) > room:
                raise BadInput(f"{root} holds more than {MAX_FILES:,} files and folders. {_TOO_MUCH}")
        room, folders = room - len(level), []
        ignored = set(git("check-ignore", "-z", "--stdin", input="".join(f"{path}\0" for path in level)).split("\0"))
        for dotted, entry in level.items():
            path, is_folder = dotted[2:], entry.is_dir(follow_symlinks=False)
            if path in (".factory", ".git") or path.startswith(_DRAFT):
                continue
            if dotted in ignored:
                left_out[f"{path}/" if is_folder else path] = "ignored"
            elif is_folder and os.path.lexists(f"{entry.path}/.git"):
                left_out[f"{path}/"] = "a repository of its own"
            elif is_folder:
                folders.append(dotted)
            elif entry.is_symlink() or entry.is_file():
                if (length := entry.stat(follow_symlinks=False).st_size) > LARGEST_FILE:
                    left_out[path] = f"over {LARGEST_FILE // 1_000_000} MB"
                else:
                    files.append(path)
                    size += length
        if size > MAX_BYTES:
            raise BadInput(f"{root} holds more than {MAX_BYTES // 1_000_000:,} MB. {_TOO_MUCH}")
    return files, left_out


def _find_secrets(project: Project, files: list[str]) -> dict[str, str]:
    from factory.redaction.project import project_redactor

    redactor, found = project_redactor(project), {}
    for path in files:
        file = project.root / path
        try:
            data = b"" if file.is_symlink() else file.read_bytes()
        except OSError:
            found[path] = "cannot be read"
            continue
        # Without its NULs, UTF-16 text is scanned too.
        if data and (hits := redactor.find(data.replace(b"\0", b"").decode(errors="replace"))):
            found[path] = f"holds a secret ({hits[0].kind})"
    return found


def new_project(path: Path, kind: Literal["software", "research"] = "software") -> Project:
    project = Project(path.expanduser())
    refuse_home(project)
    try:
        project.root.mkdir(parents=True, exist_ok=True)
        if any(entry.name != ".DS_Store" for entry in project.root.iterdir()):
            raise Conflict(f"{project.root} is not empty. To work on what it holds, run `factory init` there.")
        (project.root / "README.md").write_text(f"# {project.name}\n", encoding="utf-8", errors="replace")
    except OSError as error:
        raise BadInput(f"{project.root} cannot be made: {error.strerror}.") from None
    start_repository(project)
    write_starter(project)
    if kind == "research":
        add_role(project, "researcher")
        # There is no code to review.
        change_settings(project, {"project.default_role": "researcher", "project.review": ["criteria"]})
    return project
