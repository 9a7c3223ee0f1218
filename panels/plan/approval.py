"""Approving or rejecting a plan that waits, with the inbox's keys. The plan and CEO panels both do it."""

from typing import TypeVar

from factory.api.requests import Answer
from factory.model.decision import Decision, Kind
from panels.inbox.choices import choices, wording
from panels.inbox.evidence import current_plan
from panels.kit.actions import action
from panels.kit.dialogs import Prompt, Viewer
from panels.kit.footer import hint
from panels.kit.panel import Panel
from panels.kit.rows import Row
from panels.kit.theme import mark, tone_of

Data = TypeVar("Data")
_LONGEST_TEXT = 240


def _no_plan_waits(panel: "Approving[Data]") -> str:
    return "" if panel.asked and panel.asked.kind is Kind.PLAN else "No plan waits for your approval."


def decision_rows(decision: Decision) -> list[Row]:
    """A decision about a whole run, and what can be done about it here."""
    state = wording(decision)[0]
    text = decision.text if len(decision.text) <= _LONGEST_TEXT else f"{decision.text[:_LONGEST_TEXT]}…"
    keys = hint("i", "decide it in the inbox", "decide")
    if decision.kind is Kind.PLAN:
        keys = [
            *hint("a", "approve", "approve"),
            "  ",
            *hint("x", "reject", "reject"),
            "  ",
            *hint("o", "read", "read_plan"),
        ]
    return [Row([mark(state), " ", (text, tone_of(state))], wrap=True, indent=2), Row(["  ", *keys])]


class Approving(Panel[Data]):
    asked: Decision | None = None  # the one on the screen

    @action("a", "Approve the plan", unless=_no_plan_waits)
    def approve(self) -> None:
        if self.asked:
            path, said = f"/decisions/{self.asked.id}", f"The plan of {self.asked.run} is approved."
            self.post(path, Answer(choice="approve"), lambda _: self.tell(said))

    @action("A", "Approve the plan, with a note", hint="approve with a note", unless=_no_plan_waits)
    def approve_with_note(self) -> None:
        self._answer_with_note("A")

    @action("x", "Reject the plan", unless=_no_plan_waits)
    def reject(self) -> None:
        self._answer_with_note("x")

    @action("o", "Read the plan that waits, with its order of work and cost", unless=_no_plan_waits)
    def read_plan(self) -> None:
        if asked := self.asked:
            self.background(
                lambda: self.client.read(current_plan, asked),
                lambda plan: self.open(Viewer(f"The plan of {asked.run}", f"{asked.text}\n \n{plan}")),
            )

    @action("", "Decide it in the inbox", unless=lambda panel: "" if panel.asked else "Nothing here waits for you.")
    def decide(self) -> None:
        if self.asked:
            self.go("inbox", self.asked.id)

    def _answer_with_note(self, key: str) -> None:
        if not (decision := self.asked):
            return
        choice = next(choice for choice in choices(decision) if choice.key == key)
        prompt = Prompt(
            f"{choice.option.capitalize()} the plan of {decision.run}?",
            "A note" if choice.needs_text else "What should change (optional)",
            about=choice.prompt,
            draft=f"{choice.option} {decision.run}",
            allow_empty=not choice.needs_text,
            work=lambda note: self.client.post(f"/decisions/{decision.id}", Answer(choice=choice.option, note=note)),
        )
        self.open(prompt, lambda _: self.reload())
