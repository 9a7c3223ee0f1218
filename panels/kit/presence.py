"""Whether the person is at the interface, in any of its panels."""

import time

from factory.paths import Project
from factory.record.visits import last_visit, visit

_AWAY_SECONDS = 900  # without a key, a click or a change of focus, in an interface that stayed open


def left_at(project: Project) -> float | None:
    """When the person left, if they have been away since."""
    left = last_visit(project)
    return left if left is not None and time.time() - left > _AWAY_SECONDS else None


def stay(project: Project) -> None:
    """Only Home ends an absence, since it has the news to tell."""
    if left_at(project) is None:
        visit(project)
