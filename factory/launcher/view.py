"""What a confined process sees of the disk: a rule for each of some paths, where the deepest rule wins."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from pathlib import Path

from factory import paths
from factory.errors import BadInput
from factory.launcher import credentials
from factory.launcher.environment import SCRATCH_FOLDERS
from factory.launcher.reach import Reach


class Access(Enum):
    READ = auto()
    WRITE = auto()
    SCRATCH = auto()  # empty, writable, and gone afterwards
    HIDDEN = auto()


class View:
    """Paths are kept with their links resolved. A path that does not exist gets no rule."""

    def __init__(self) -> None:
        self.rules: dict[Path, Access] = {Path("/"): Access.READ}
        self.stand_ins: dict[Path, Path] = {}  # files shown in place of others

    def set(self, access: Access, places: Iterable[Path | str]) -> None:
        self.rules.update((place, access) for place in _resolve(places))

    def access_to(self, path: Path) -> Access:
        return next(self.rules[place] for place in (path, *path.parents) if place in self.rules)

    def restore(self, places: Iterable[Path | str]) -> None:
        """Keep places readable that only happen to lie in a scratch folder, such as a project under /tmp."""
        for place in _resolve(places):
            if place not in self.rules and self.access_to(place) is Access.SCRATCH:
                self.rules[place] = Access.READ


def caches_of(project: paths.Project) -> Path:
    return (paths.cache_dir() / "projects" / project.id).resolve()


def list_own_places(project: paths.Project) -> list[Path]:
    """Our keys, records, sockets and other tasks' folders. No setting opens these."""
    places = [paths.config_dir(), paths.data_dir(), paths.cache_dir(), paths.runtime_dir(), project.folder]
    return [place.resolve() for place in places]


def list_git_dirs(project: paths.Project, reach: Reach) -> list[Path]:
    return [*_find_git_dirs(project.root), *_find_git_dirs(reach.folder)]


def build_view(project: paths.Project, argv: Sequence[str], reach: Reach) -> View:
    caches, git_dirs, ours = caches_of(project), list_git_dirs(project, reach), list_own_places(project)
    # Only what exists can be hidden, and the person may enter their first key while a worker runs.
    for folder in (paths.config_dir(), paths.data_dir(), caches / "cargo"):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    allowed = _resolve_allowed(project, reach, [*ours, *git_dirs])

    view = View()
    view.set(Access.HIDDEN, [*credentials.list_private_places(), *credentials.find_env_files(project.root)])
    view.set(Access.SCRATCH, SCRATCH_FOLDERS)
    view.set(Access.HIDDEN, checkouts := _list_checkouts(project, git_dirs))
    view.set(Access.READ, _list_tools_in(checkouts, argv))
    view.set(Access.WRITE, allowed)
    view.set(Access.HIDDEN, ours)
    view.restore([Path.home(), project.root, *_list_toolchains(argv)])
    view.set(Access.READ, [paths.programs_dir(), *reach.readable])
    view.set(Access.WRITE if reach.folder_writable else Access.READ, [reach.folder])
    # Cargo's folder is a mount of its own, so that nothing inside can swap it for a link before we write to it.
    view.set(Access.WRITE, [caches, caches / "cargo", *reach.writable])
    view.set(Access.READ, [*git_dirs, reach.folder / ".git", project.root / ".git"])

    _share_cargo_settings(caches / "cargo")
    for file in _resolve([*credentials.list_tool_settings(), *(folder / "config" for folder in git_dirs)]):
        if file.is_file() and os.access(file, os.R_OK) and file not in allowed:
            settings = file.read_text(encoding="utf-8", errors="replace")
            if (cleaned := credentials.remove_logins(settings)) != settings:
                view.stand_ins[file] = _store(cleaned)
                view.rules.setdefault(file, Access.READ)
    for place, access in view.rules.items():
        if access is Access.HIDDEN and not place.is_dir():
            view.stand_ins[place] = _store("")
    return view


def _list_checkouts(project: paths.Project, git_dirs: list[Path]) -> list[Path]:
    """The person's own. Only by hiding the whole of one is a `.env` hidden that is made or replaced later."""
    folders = [project.root, *(folder.parent for folder in git_dirs if folder.name == ".git")]
    return [folder for folder in folders if not Path.home().resolve().is_relative_to(folder)]


def _list_tools_in(checkouts: list[Path], argv: Sequence[str]) -> list[Path]:
    """Environments and programs that happen to be installed inside a checkout."""
    on_path = [Path(folder) for folder in os.get_exec_path() if folder.startswith("/")]
    prefixes = [folder.parent for folder in on_path if folder.name in ("bin", ".bin")]
    usual = [checkout / name for checkout in checkouts for name in (".venv", "venv", "node_modules")]
    places = _resolve([*on_path, *prefixes, *usual, *_list_toolchains(argv)])
    return [place for place in places if any(checkout in place.parents for checkout in checkouts)]


def _resolve(places: Iterable[Path | str]) -> list[Path]:
    return [Path(os.path.realpath(place)) for place in places if os.access(place, os.F_OK)]


def _resolve_allowed(project: paths.Project, reach: Reach, protected: list[Path]) -> list[Path]:
    allowed = []
    for written in reach.allow_paths:
        place = (project.root / os.path.expanduser(written)).resolve()  # noqa: PTH111
        if not written.strip():
            raise BadInput("allow_paths holds an empty path. Remove it.")
        if inside := next((folder for folder in protected if place.is_relative_to(folder)), None):
            raise BadInput(f"allow_paths may not name {written}: no task may reach into {inside}. Remove it.")
        allowed.append(place)
    return allowed


def _find_git_dirs(folder: Path) -> list[Path]:
    """The folder's git directory and, for a linked worktree, the one that it shares."""
    own = paths.git_dir(folder)
    common = own / "commondir"
    return _resolve([own, own / os.fsdecode(common.read_bytes()).strip()] if common.is_file() else [own])


def _list_toolchains(argv: Sequence[str]) -> list[Path | str]:
    """What the command needs in order to start, wherever it lies."""
    bins = [Path(folder) for folder in os.get_exec_path() if folder.startswith(SCRATCH_FOLDERS)]
    return [
        "/etc/resolv.conf",  # often a link into /run
        sys.prefix,
        sys.base_prefix,
        Path(paths.__file__).parent,
        *(folder.parent for folder in bins if folder.name == "bin"),
        *bins,
        *(program for program in argv[:1] if program.startswith("/")),
    ]


def _share_cargo_settings(cargo: Path) -> None:
    theirs = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo") / "config.toml"
    if theirs.exists():
        with contextlib.suppress(FileExistsError):
            (cargo / "config.toml").symlink_to(theirs)


def _store(text: str) -> Path:
    file = paths.cache_dir().absolute() / "stand-ins" / hashlib.sha256(text.encode()).hexdigest()[:16]
    if not file.exists():
        paths.write_atomically(file, text, 0o600)
    return file
