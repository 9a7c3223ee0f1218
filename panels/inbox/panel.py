"""The inbox panel.

A key must never land on a decision that the person did not mean. So new decisions never move the selection, and when
the selected one closes, a note keeps its place until the person moves on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from textual import events
from textual.app import ComposeResult

from factory.api.requests import Answer
from factory.model.decision import Kind
from factory.record.reader import Reader
from panels.inbox.cards import Card, card_rows, closed_rows, read_cards
from panels.inbox.choices import LETTERS, Choice, choices
from panels.inbox.evidence import Exhibit, read_exhibit
from panels.kit.actions import action
from panels.kit.dialogs import Prompt, Viewer
from panels.kit.lines import Bar, LineList, TextView
from panels.kit.panel import Panel
from panels.kit.rows import BLANK, Row, heading, paragraph

GRACE = 2.0  # seconds in which keys may still be meant for a decision that has just closed
EMPTY = "Nothing needs you.\n\nPlans to approve, questions and failures appear here, and nothing else does."


@dataclass
class Closed:
    card: Card
    ending: str
    is_fresh: bool = True
    is_own: bool = False  # the person answered it here


def _without(key: str, what: str) -> Callable[["App"], str]:
    def obstacle(app: "App") -> str:
        if app.card is None:
            return "That decision has closed. Press i for the next." if app.closed else "No decision waits."
        return "" if app.choice_for(key) else f"This decision has {what}."

    return obstacle


class Decisions(LineList):
    @action("enter", "Type an answer, or read more", listed=False)
    def open(self) -> None:
        cast("App", self.app).enter()  # at once, so that an answer typed ahead is not taken for keys

    async def on_click(self, event: events.Click) -> None:
        if event.chain > 1:  # the first click moved the rows, so the second was aimed at something else
            event.prevent_default()


class App(Panel[list[Card]]):
    NAME = "inbox"
    _moved = 0.0  # of the card whose evidence shows
    CSS = """
    #head { background: $surface; margin-bottom: 1; }
    Decisions { height: auto; max-height: 60%; }
    #caption { margin-top: 1; background: $surface; }
    """

    def body(self) -> ComposeResult:
        self.head, self.list = Bar(id="head"), Decisions(EMPTY)
        self.caption, self.evidence = Bar(id="caption"), TextView()
        self.closed: Closed | None = None
        self._cards: dict[str, Card] = {}
        self._answering: dict[str, str] = {}  # by decision, the answer that was given here
        self._exhibited: str | None = ""
        yield from (self.head, self.list, self.caption, self.evidence)

    def read(self, record: Reader) -> list[Card]:
        return read_cards(record)

    def show(self, data: list[Card]) -> None:
        key, cards = self.list.key, {card.decision.id: card for card in data}
        if key in self._cards and key not in cards:
            self._keep_place(self._cards[key])
        elif self.closed and key != self.closed.card.decision.id:
            self.closed = None
        for name in cards.keys() & self._cards.keys():
            if cards[name].decision.kind is not self._cards[name].decision.kind:  # the project's own share one id
                self._answering.pop(name, None)
                self._exhibited = ""
        self._cards = cards
        if self.closed and not self.closed.is_fresh and not (cards and self.app_focus):
            self.closed = None
        listed = [*data, *([self.closed.card] if self.closed else [])]
        listed.sort(key=lambda card: int(card.decision.id[1:]))
        if not self.closed and key not in cards:
            self.list.key = key = next(iter(cards), None)
        rows: list[Row] = []
        for card in listed:
            if self.closed and card is self.closed.card:
                rows += [*closed_rows(card, self.closed.ending, bool(cards)), BLANK]
            else:
                rows += [*card_rows(card, card.decision.id == key, self.list.room), BLANK]
        self.head.set_rows([heading("Decisions needed", str(len(data) or ""), "warn" if data else "")])
        self.list.set_rows(rows[:-1])
        self._exhibit(self.card)

    def reveal(self, what: str) -> None:
        """A decision's id. With none, it stays on the decision in view, or goes on from one that has closed."""
        self.list.screen.set_focus(self.list)
        self.list.select(what)
        if self.closed and not what and (self.closed.is_own or not self.closed.is_fresh):
            self.closed = None
        self.repaint()

    @property
    def card(self) -> Card | None:
        return self._cards.get(self.list.key or "")

    def choice_for(self, key: str) -> Choice | None:
        return (
            next((choice for choice in choices(self.card.decision) if choice.key == key), None) if self.card else None
        )

    @action("a", "Approve or accept", unless=_without("a", "nothing to approve"))
    def approve(self) -> None:
        self._take_choice("a")

    @action("r", "Retry, continue or start", unless=_without("r", "nothing to retry"))
    def retry(self) -> None:
        self._take_choice("r")

    @action("R", "The same, with a note", unless=_without("R", "nothing to retry with a note"))
    def retry_with_note(self) -> None:
        self._take_choice("R")

    @action("e", "Check the work as it is", unless=_without("e", "nothing to check"))
    def check(self) -> None:
        self._take_choice("e")

    @action("x", "Reject or drop", unless=_without("x", "nothing to reject or drop"))
    def reject(self) -> None:
        self._take_choice("x")

    @action(" ".join(LETTERS), "Choose that option", unless=_without("A", "no lettered options"), listed=False)
    def choose(self, clicked: str = "") -> None:
        """A click gives the decision as it was drawn, and the number of its choice."""
        name, _, number = clicked.partition(" ")
        if card := self._cards.get(name):
            self._decide(card, choices(card.decision)[int(number)])
        elif not clicked:
            self._take_choice(self.last_key)

    @action("", "Type an answer", unless=_without("enter", "no question to answer"))
    def type_answer(self) -> None:
        self._take_choice("enter")

    @action(
        "o", "Open the evidence in full", hint="open", unless=lambda app: "" if app.evidence.rows else "It has none."
    )
    def open_evidence(self) -> None:
        if card := self.card:
            self.open(Viewer(f"{card.name} {card.title[:100]}", self.evidence.rows, card.task))

    @action("", "See the providers and keys")
    def show_providers(self) -> None:
        self.go("settings", "providers and keys")

    @action("space", "Read on in the evidence", listed=False)
    def read_on(self) -> None:
        self.evidence.page_down()

    def on_line_list_moved(self, event: LineList.Moved) -> None:
        self.repaint()

    def enter(self) -> None:
        if self.choice_for("enter"):
            self.type_answer()
        elif self.card and self.card.task:
            self.tasks.show_story(self.card.task)
        elif self.evidence.rows:
            self.open_evidence()

    def on_app_blur(self) -> None:
        self.call_later(self.guarded, self.repaint)

    def _take_choice(self, key: str) -> None:
        if self.card and (choice := self.choice_for(key)):
            self._decide(self.card, choice)

    def _decide(self, card: Card, choice: Choice) -> None:
        name = card.decision.id

        def send(text: str) -> None:
            answer = Answer(choice=choice.option, note=text) if choice.option else Answer(choice=text)
            self._answering[name] = answer.choice
            try:
                self.client.post(f"/decisions/{name}", answer)
            except Exception:
                self._answering.pop(name, None)
                raise

        if name in self._answering:
            return
        if not choice.prompt:
            self._answering[name] = choice.option
            self.background(lambda: send(""), lambda _: self.reload())
            return
        prompt = Prompt(
            f"{card.name}: {choice.label}" if choice.option else f"{card.name} asks",
            "Your answer" if not choice.option else "A note" if choice.needs_text else "A note (optional)",
            about=choice.prompt,
            draft=f"decision {name} {choice.option}",
            allow_empty=not choice.needs_text,
            work=send,
        )
        self.open(prompt, lambda _: self.reload())

    def _keep_place(self, card: Card) -> None:
        def aged() -> None:
            closed.is_fresh = False
            self.call_later(self.guarded, self.repaint)

        own = self._answering.pop(card.decision.id, None)
        ending = f"You answered: {own}" if own else "Answered elsewhere, or withdrawn"
        self.closed = closed = Closed(card, ending, is_own=bool(own))
        self.set_timer(GRACE, aged)

    def _exhibit(self, card: Card | None) -> None:
        """Read once for each selection, since a decision never changes; but a plan is fitted again as its run moves."""
        name, moved = (card.decision.id, card.moved) if card else (None, 0)

        def show(exhibit: Exhibit) -> None:
            if (self._exhibited, self._moved) == (name, moved):
                self.caption.set_rows([heading(exhibit.title, tone="muted")] if exhibit.title else [])
                self.evidence.can_focus = bool(exhibit.rows)
                self.evidence.set_rows(exhibit.rows)
                if is_new:
                    self.evidence.jump(len(self.evidence.lines) if exhibit.from_end else 0)
                self.show_footer()

        def failed(reason: str) -> None:
            show(Exhibit("It cannot be shown", paragraph(reason, "bad")))

        if (is_new := name != self._exhibited) or moved != self._moved:
            self._exhibited, self._moved = name, moved
            if is_new:
                show(Exhibit("Reading the change…" if card and card.decision.kind is Kind.MERGE else ""))
            if card:
                self.background(lambda: self.client.read(read_exhibit, card), show, failed)
