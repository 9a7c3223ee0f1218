"""What a model request leaves in the audit log. A budget is a record, not a limit."""

from collections.abc import Sequence

from factory.model.event import Event
from factory.policy.state import Draft


def charged(draft: Draft, run: str, role: str, budget: float, before: float, after: float) -> None:
    if round(before, 9) <= budget < round(after, 9):
        text = f"{role} has spent ${after:.2f} of its ${budget:.2f} budget; work goes on"
        draft.events.append(Event(at=draft.now, kind="budget.passed", run=run or None, text=text))


def secrets_removed(draft: Draft, run: str, task: str, removed: Sequence[tuple[str, str]]) -> None:
    text = "; ".join(f"{kind} in {where}" for kind, where in removed)
    draft.events.append(Event(at=draft.now, kind="secret.removed", run=run or None, task=task or None, text=text))
