"""What a reviewer is given."""

from pathlib import Path

from msgspec import Struct

from factory.model.agent import ModelRoute
from factory.model.plan import PlannedTask
from factory.model.settings import Role
from factory.paths import Project
from factory.verification.change import Change

# For a whole review, unless the reviewer's role has a time limit.
DEFAULT_SECONDS = 1800


class ReviewRequest(Struct, frozen=True, kw_only=True):
    project: Project
    name: str  # such as "R1-T2-review"
    folder: Path  # a clean checkout at the commit
    base: str
    commit: str
    change: Change
    goal: str
    task: PlannedTask
    handoff: str  # the worker's note
    check_output: str
    role: Role  # the reviewer's
    route: ModelRoute
    proxy_url: str
    conversation: Path  # a fresh private file

    @property
    def seconds(self) -> float:
        return self.role.time_limit or DEFAULT_SECONDS


def request_allowance(change: Change, criteria: int = 0) -> int:
    """How many model requests one review may make: twenty, and more for a change that takes more reading."""
    return min(20 + 6 * max(len(change.files) - 1, 0) + change.added // 50, 1000) + 2 * max(criteria - 1, 0)


def clip(text: str, size: int) -> str:
    """The first whole lines that fit. Half a secret would not be recognised, and so not be redacted."""
    if len(text) <= size:
        return text
    head = text[:size].rpartition("\n")[0] or text[:size].rpartition(" ")[0]
    return f"{head}\n[… {len(text) - len(head):,} characters left out]"


def one_line(text: str) -> str:
    return clip(" ".join(text.split()), 300).replace("\n", " ")
