"""The projects that this user has opened. Each has a file of its own, so engines need no lock between them."""

from contextlib import suppress
from pathlib import Path

from factory.paths import Project, data_dir, write_atomically


def remember(project: Project) -> None:
    write_atomically(_entry(project), str(project.root), 0o600)


def forget(project: Project) -> None:
    """Takes it off the list until it is next opened. The project itself is not touched."""
    _entry(project).unlink(missing_ok=True)


def known() -> list[tuple[Project, float]]:
    """Each with when it was last opened, the latest first. One on a disk that is away comes back with its disk."""
    found = []
    for entry in (data_dir() / "projects").glob("[!.]*"):
        with suppress(OSError, ValueError):
            project = Project(Path(entry.read_bytes().decode()))
            if project.id == entry.name and project.folder.is_dir():
                found.append((project, entry.stat().st_mtime))
    return sorted(found, key=lambda pair: -pair[1])


def _entry(project: Project) -> Path:
    return data_dir() / "projects" / project.id
