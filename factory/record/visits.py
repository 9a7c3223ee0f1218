"""When the person was last at a project's interface."""

from contextlib import suppress
from pathlib import Path

from factory.paths import Project, data_dir


def last_visit(project: Project) -> float | None:
    with suppress(OSError):
        return _mark(project).stat().st_mtime
    return None


def visit(project: Project) -> None:
    with suppress(OSError):
        _mark(project).parent.mkdir(parents=True, exist_ok=True)
        _mark(project).touch()


def _mark(project: Project) -> Path:
    return data_dir() / "visits" / project.id
