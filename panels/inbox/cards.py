"""The decisions as they are listed. Only the selected one shows its options, so no click can answer another."""

from msgspec import Struct

from factory.model.decision import Decision, Kind
from factory.model.task import Task
from factory.record.reader import Reader
from factory.views.costs import costs, money
from factory.views.outcome import inbox
from panels.inbox.choices import choices, wording
from panels.kit.actions import key_name
from panels.kit.rows import Row, Span, paragraph, width_of
from panels.kit.text import age
from panels.kit.theme import mark, tone_of

LONGEST_TEXT = 600  # the rest is shown with the evidence


class Card(Struct, frozen=True):
    decision: Decision
    name: str  # T2, or R1/T2 where several runs wait; the run alone, or Project, for their own decisions
    title: str
    cost: str
    moved: float = 0  # for a plan, when a task of its run last began or ended

    @property
    def task(self) -> str | None:
        return f"{self.decision.run}/{self.decision.task}" if self.decision.task else None

    @property
    def text(self) -> str:
        text = self.decision.text.removeprefix(f"{self.decision.task} {self.title}: ")
        return text if text == self.decision.text else text[:1].upper() + text[1:]


def read_cards(record: Reader) -> list[Card]:
    decisions = inbox(record)
    runs = {decision.run for decision in decisions if decision.run}
    spent = {cost.name: cost for run in runs for cost in (*costs(record, "task", run), *costs(record, "run", run))}
    cards = []
    for decision in decisions:
        if not decision.run:
            cards.append(Card(decision, "Project", record.project.name, ""))
            continue
        key = f"{decision.run}/{decision.task}" if decision.task else decision.run
        title = record.task(key).plan.title if decision.task else record.run(key).goal
        cost = (
            money(spent[key].dollars) + "+" * bool(spent[key].dollars and spent[key].unpriced) if key in spent else ""
        )
        moved = last_move(record.tasks(decision.run)) if decision.kind is Kind.PLAN else 0
        cards.append(Card(decision, key if len(runs) > 1 else decision.task or key, title, cost, moved))
    return cards


def last_move(tasks: list[Task]) -> float:
    return max((max(task.started or 0, task.ended or 0) for task in tasks), default=0)


def card_rows(card: Card, is_selected: bool, width: int) -> list[Row]:
    decision = card.decision
    state, says = wording(decision)
    facts = " · ".join(filter(None, (age(decision.created), card.cost)))
    lead: list[Span] = [mark(state), (f" {card.name} ", "muted"), (card.title[:500], "bold")]
    rows = [Row(lead, [(facts, "muted")], key=decision.id, task=card.task)]
    text = card.text if len(card.text) <= LONGEST_TEXT else f"{card.text[:LONGEST_TEXT]}…"
    if not is_selected:
        return [*rows, Row(["  ", (says, tone_of(state)), (text, "muted")], key=decision.id, task=card.task)]
    rows += paragraph(text, indent=2, key=decision.id, task=card.task)
    lines: list[list[Span]] = []
    stacked = any(not choice.option for choice in choices(decision))  # a question's answers get a line each
    for number, choice in enumerate(choices(decision)):
        click = f"choose:{decision.id} {number}"
        key = "↵" if choice.key == "enter" else key_name(choice.key or "·")
        spans: list[Span] = [(key, "bold accent", click), (f" {choice.label}", "" if choice.option else "muted", click)]
        if lines and not stacked and width_of([*lines[-1], *spans]) + 3 <= width:
            lines[-1] += ["   ", *spans]
        else:
            lines.append(["  ", *spans])
    options = [Row(line, key=decision.id, task=card.task, wrap=True, indent=4) for line in lines]
    return [*rows, Row(key=decision.id, task=card.task), *options]


def closed_rows(card: Card, ending: str, more: bool) -> list[Row]:
    """What stands where the selected decision was, so that a key meant for it lands on nothing."""
    key = card.decision.id
    onward: list[Span] = ["  ", ("i", "bold accent", "show_inbox"), (" next", "muted", "show_inbox")] if more else []
    return [
        Row([mark("closed"), (f" {card.name} {card.title[:500]}", "muted")], key=key),
        Row(["  ", (ending[:200], "good"), *onward], key=key, wrap=True, indent=2),
    ]
