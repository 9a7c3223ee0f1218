"""Where things live on disk. Every command imports this, so it uses the standard library alone."""

import hashlib
import os
import sys
from functools import cached_property
from pathlib import Path

from factory.errors import BadInput, FactoryError


def _xdg(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "factory"


def config_dir() -> Path:
    return Path(os.environ.get("FACTORY_CONFIG") or _xdg("XDG_CONFIG_HOME", ".config"))


def data_dir() -> Path:
    return _xdg("XDG_DATA_HOME", ".local/share")


def cache_dir() -> Path:
    return _xdg("XDG_CACHE_HOME", ".cache")


def programs_dir() -> Path:
    return Path(os.environ.get("FACTORY_PROGRAMS") or data_dir() / "programs")


def runtime_dir() -> Path:
    """Holds sockets. It ignores the environment, so a pane, cron and systemd all find the same engine."""
    path = Path(f"/tmp/factory-{os.getuid()}")
    path.mkdir(mode=0o700, exist_ok=True)
    found = path.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise FactoryError(f"{path} is not private to you. Remove it and try again.")
    return path


def git_dir(checkout: Path) -> Path:
    """Without asking git. In a linked worktree, `.git` is a file that names it."""
    own = checkout / ".git"
    return checkout / os.fsdecode(own.read_bytes()).removeprefix("gitdir:").strip() if own.is_file() else own


def write_atomically(path: Path, text: str, mode: int = 0o644) -> None:
    """A reader sees the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "w", encoding="utf-8") as file:
            file.write(text)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _as_on_disk(folder: Path) -> Path:
    """On macOS, ~/shop and ~/Shop are one folder, which must have one engine."""
    if sys.platform == "darwin":
        import fcntl

        try:
            handle = os.open(folder, os.O_RDONLY)
        except OSError:  # not made yet
            return _as_on_disk(folder.parent) / folder.name
        try:
            return Path(os.fsdecode(fcntl.fcntl(handle, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0]))
        finally:
            os.close(handle)
    return folder


class Project:
    """A folder that the factory works on, and the places that belong to it."""

    def __init__(self, root: Path) -> None:
        self.root = _as_on_disk(root.resolve())
        self.name = self.root.name
        # From the path, so that a copy of a project shares no process or worktree with the original.
        self.id = hashlib.sha256(os.fsencode(self.root)).hexdigest()[:10]
        self.folder = self.root / ".factory"
        self.settings_file = self.folder / "settings.toml"
        self.database = self.folder / "record.db"
        self.runs = self.folder / "runs"
        self.conversations = self.folder / "conversations"

    @classmethod
    def holding(cls, start: Path) -> "Project":
        """The nearest folder at or above `start` with a repository, or else `start` itself."""
        if not start.is_dir():
            raise BadInput(f"{start} is not a folder.")
        start = start.resolve()
        return cls(next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), start))

    def adopt(self) -> None:
        """Make `.factory/`, which hides itself from git."""
        from factory.trust.acceptance import admit

        admit(self)
        if not (self.folder / ".gitignore").exists():
            write_atomically(self.folder / ".gitignore", "*\n")

    @property
    def has_repository(self) -> bool:
        return (self.root / ".git").exists()

    @property
    def worktrees(self) -> Path:
        return data_dir() / "worktrees" / self.id

    @cached_property
    def runtime(self) -> Path:
        path = runtime_dir() / self.id
        path.mkdir(mode=0o700, exist_ok=True)
        return path

    @property
    def engine_socket(self) -> Path:
        return self.runtime / "engine.sock"

    @property
    def proxy_socket(self) -> Path:
        # In a folder of its own: a confined worker is given the folder, and so sees a restarted engine's socket.
        return self.runtime / "proxy" / "proxy.sock"

    @property
    def workers_socket(self) -> Path:
        return self.runtime / "workers.tmux"
