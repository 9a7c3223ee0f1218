"""What a model request leaves in the audit log, and the daily cap. A role's budget is a record, not a limit."""

from collections.abc import Sequence

from factory.model.decision import Kind
from factory.model.event import Event
from factory.model.run import Run
from factory.policy.state import Draft

WAIVED = "cap waived"  # a fact: the last `State.over_cap` that the person chose to go past


def charged(draft: Draft, run: str, role: str, budget: float, before: float, after: float) -> None:
    if round(before, 9) <= budget < round(after, 9):
        text = f"{role} has spent ${after:.2f} of its ${budget:.2f} budget; work goes on"
        draft.events.append(Event(at=draft.now, kind="budget.passed", run=run or None, text=text))


def cap_reached(cap: float | None, day: str, spent: float, waived: str | None) -> str:
    """The text names the day and the cap, so that going past it holds for neither another day nor another cap."""
    if cap is None or round(spent, 9) < cap:
        return ""
    text = f"The daily cap of ${f'{cap:,.2f}' if cap == round(cap, 2) else f'{cap:f}'.rstrip('0')} is reached for {day}"
    return "" if text == waived else text


def ask_about_cap(draft: Draft, run: Run) -> None:
    if not draft.run_decisions(run.id, Kind.BUDGET):
        text = f"{draft.over_cap}. Nothing new starts until the next day, unless you continue or raise the cap."
        draft.ask(run, Kind.BUDGET, text, ("continue", "drop"))


def go_on_today(draft: Draft) -> None:
    if draft.over_cap:
        draft.remember(WAIVED, "", draft.over_cap)
    draft.over_cap = ""


def lift_cap(draft: Draft) -> None:
    """A cap that is reached anew, on another day or at another figure, is asked about anew."""
    for decision in [decision for decision in draft.decisions.values() if decision.kind is Kind.BUDGET]:
        if not (draft.over_cap and decision.text.startswith(draft.over_cap)):
            draft.close(decision, "withdrawn", "that cap no longer holds")


def secrets_removed(draft: Draft, run: str, task: str, removed: Sequence[tuple[str, str]]) -> None:
    text = "; ".join(f"{kind} in {where}" for kind, where in removed)
    draft.events.append(Event(at=draft.now, kind="secret.removed", run=run or None, task=task or None, text=text))
