"""Where each of this user's projects stands, read from its record without starting its engine."""

from msgspec import DecodeError, Struct
from msgspec.structs import replace

from factory.errors import FactoryError
from factory.model.run import RunState
from factory.paths import Project
from factory.projects.opened import known
from factory.record.reader import reading


class ProjectLine(Struct, frozen=True, kw_only=True):
    name: str
    root: str
    opened: float
    waiting: int = 0  # decisions
    run: str | None = None  # the latest
    state: RunState | None = None
    goal: str = ""
    problem: str | None = None  # why its record cannot be read


def projects() -> list[ProjectLine]:
    """Those that need the person first, and then the last opened."""
    return sorted((_line(project, opened) for project, opened in known()), key=lambda line: not line.waiting)


def _line(project: Project, opened: float) -> ProjectLine:
    line = ProjectLine(name=project.name, root=str(project.root), opened=opened)
    try:
        with reading(project) as record:
            waiting, run = len(record.open_decisions()), record.latest_run()
    except (FactoryError, OSError, DecodeError) as error:
        return replace(line, problem=str(error))
    return replace(line, waiting=waiting, run=run.id, state=run.state, goal=run.goal) if run else line
