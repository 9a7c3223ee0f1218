"""The CEO's report when a run has finished."""

from collections.abc import Iterable, Sequence

from factory.reports.words import counted, shortened
from factory.views.costs import money
from factory.views.outcome import Outcome, TaskLine

_LISTED = 30


def end_of_run(outcome: Outcome) -> str:
    spent = money(outcome.cost, outcome.unpriced)
    if not outcome.tasks:
        return f"{outcome.run} ended with no plan, and cost {spent}."
    merged = [task for task in outcome.tasks if task.commit]
    dropped = [task for task in outcome.tasks if not task.commit]
    size = f"+{sum(task.added for task in merged)} −{sum(task.removed for task in merged)}"
    share = f"{len(merged)} of {counted(len(outcome.tasks), 'task')}"
    return "\n".join(
        [
            shortened(outcome.goal, 120),
            f"{share} merged into {outcome.branch} ({size}), for {spent}.",
            *_listed("Merged", merged),
            *_listed("Dropped", dropped),
            f"The whole record is in .factory/runs/{outcome.run}/.",
        ]
    )


def _listed(heading: str, tasks: Sequence[TaskLine]) -> Iterable[str]:
    if tasks:
        yield f"{heading}:"
    for task in tasks[:_LISTED]:
        facts = [(task.commit or "")[:7], f"{task.attempts} attempts" * (task.attempts > 1), money(task.cost)]
        yield f"  {task.id} {shortened(task.title, 120)} ({', '.join(filter(None, facts))})"
    if len(tasks) > _LISTED:
        yield f"  and {len(tasks) - _LISTED} more"
