"""What a plan may cost, judging by this project's own past."""

from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from factory.model.plan import DEFAULT_ROLE, PlannedTask
from factory.record.reader import Reader

_SAMPLE = 200
_PAST = """
    SELECT json_extract(body, '$.plan.role'), dollars FROM (
        SELECT body, (SELECT iif(sum(unpriced) = 0, sum(dollars), NULL) FROM costs WHERE run = t.run AND task = t.id)
            AS dollars
        FROM tasks t WHERE stage = 'merged' ORDER BY rowid DESC LIMIT ?)
    WHERE dollars IS NOT NULL"""


class Estimate(Struct, frozen=True):
    dollars: float
    sample: int  # the merged tasks that it rests on


def estimate(record: Reader, tasks: Sequence[PlannedTask]) -> Estimate | None:
    """Each task at the mean of its role's latest merged tasks, retries and reviews included, or else of all roles'."""
    by_role: dict[str, list[float]] = {}
    for role, dollars in (past := record.rows(_PAST, _SAMPLE)):
        by_role.setdefault(role or DEFAULT_ROLE, []).append(dollars)
    if not past:
        return None
    means, overall = {role: fmean(costs) for role, costs in by_role.items()}, fmean(cost for _, cost in past)
    return Estimate(sum(means.get(task.role, overall) for task in tasks), len(past))
