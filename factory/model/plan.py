"""A plan: what the person wrote or the CEO proposed."""

from collections.abc import Iterable

from msgspec import Struct

DEFAULT_ROLE = "developer"


def default_among(roles: Iterable[str]) -> str:
    """The role of a task that names none. `Settings.worker_roles` puts it first."""
    return next(iter(roles), DEFAULT_ROLE)


class PlannedTask(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    title: str
    phase: str = ""
    role: str = DEFAULT_ROLE
    description: str = ""
    after: tuple[str, ...] = ()  # empty: waits for every earlier phase
    files: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    check: str = ""  # runs as well as the project's
    priority: int = 0  # higher starts first
    issue: int | None = None  # the forge issue that merging this closes


class Plan(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Phases come in the order in which their first tasks appear."""

    goal: str
    tasks: tuple[PlannedTask, ...]
    notes: str = ""  # text that belongs to no single task; every worker gets it
