"""The CEO panel. Its box holds the focus until Esc, so that a sentence typed here never acts as a row of keys."""

from collections.abc import Iterator

from msgspec import Struct
from textual import events
from textual.app import ComposeResult
from textual.widget import Widget

from factory.api.requests import Say
from factory.model.decision import Decision
from factory.model.message import CEO, Delivery, Message
from factory.record.reader import Reader
from factory.views.costs import Cost, costs, money
from factory.views.outcome import inbox
from factory.views.story import messages
from panels.ceo.conversation import Conversation
from panels.kit.actions import action
from panels.kit.input_box import InputBox
from panels.kit.lines import Bar
from panels.kit.rows import Row, Span, paragraph
from panels.kit.theme import mark
from panels.plan.approval import Approving, decision_rows

PAGE, MOST = 40, 2000  # messages


class Talk(Struct, frozen=True):
    messages: list[Message]
    has_earlier: bool
    asked: Decision | None
    cost: Cost | None


def _no_earlier(app: "App") -> str:
    if not (app.data and app.data.has_earlier):
        return "This is the whole conversation."
    return "" if app.limit < MOST else "The record, on page 8, has the rest."


class Box(InputBox):
    """The page keys scroll the conversation."""

    def action_cursor_page_up(self) -> None:
        self.screen.query_one(Conversation).page_up()

    def action_cursor_page_down(self) -> None:
        self.screen.query_one(Conversation).page_down()


class App(Approving[Talk]):
    NAME = "ceo"
    AUTO_FOCUS = None  # or closing a dialog would put the focus back in the box
    CSS = """
    #head { background: $surface; margin-bottom: 1; }
    #waiting { border-top: solid $faint; }
    #refusal { max-height: 5; }
    """

    def body(self) -> ComposeResult:
        self.head, self.view = Bar(id="head"), Conversation()
        self.banner, self.refusal = Bar(id="waiting"), Bar(id="refusal")
        self.box = Box("Ask, or direct a change or a new task", draft="ceo")
        self.limit = PAGE
        self.banner.display = False
        yield from (self.head, self.view, self.banner, self.refusal, self.box)

    def read(self, record: Reader) -> Talk:
        limit = self.limit
        said = messages(record, CEO, limit + 1)
        asked = next((decision for decision in inbox(record) if decision.task is None), None)
        cost = next((cost for cost in costs(record, "role", task="") if cost.name == CEO), None)
        return Talk(said[-limit:], len(said) > limit, asked, cost)

    def show(self, data: Talk) -> None:
        answering = any(message.delivery is Delivery.DELIVERED for message in data.messages)
        doing = self.live.doing.get(CEO) or ("thinking" if answering and not self.trouble else "")
        state: list[Span] = [mark("working"), (f" {doing}", "accent")] if doing else [("idle", "muted")]
        cost = money(data.cost.dollars, data.cost.unpriced) if data.cost else ""
        self.head.set_rows([Row([("CEO  ", "bold"), *state], [(cost, "muted")])])
        self.view.show(data.messages, data.has_earlier, self.live.ceo_reply if doing else "")
        self.asked, self.banner.display = data.asked, data.asked is not None
        self._show_decision()

    def reveal(self, what: str) -> None:
        self.view.to_end()
        self.start_typing()

    def owners(self, start: Widget | None = None) -> Iterator[object]:
        if not self.screen.is_modal and not self.is_typing:
            yield self.view
        yield from super().owners(start)

    @action("enter", "Type a message", hint="type", unless=lambda app: "You are typing." if app.is_typing else "")
    def start_typing(self, text: str = "") -> None:
        self.box.screen.set_focus(self.box)
        if text and not self.box.text.strip():
            self.box.set_text(text)

    @action("e", "Show earlier messages", unless=_no_earlier)
    def show_earlier(self) -> None:
        self.limit = min(self.limit * 2, MOST)
        self.reload()

    def on_mount(self) -> None:
        self.start_typing()

    def on_app_focus(self) -> None:
        if not self.screen.is_modal:
            self.start_typing()

    def on_descendant_focus(self) -> None:  # type: ignore[override]
        self._show_decision()

    def on_descendant_blur(self) -> None:
        self._show_decision()
        self.show_footer()

    def on_paste(self, event: events.Paste) -> None:
        if event.is_forwarded and not self.screen.is_modal:
            self.start_typing()
            self.box.set_text(self.box.text + event.text)

    def on_text_area_changed(self) -> None:
        self.refusal.set_rows([])

    def on_input_box_sent(self, event: InputBox.Sent) -> None:
        def refused(reason: str) -> None:
            self.refusal.set_rows(paragraph(reason, "bad"))

        self.view.to_end()
        self.post("/messages", Say(to=CEO, text=event.text.strip()), sent=event, failed=refused)

    def _show_decision(self) -> None:
        if self.asked:
            text, keys = decision_rows(self.asked)
            lead = "  Esc, then " if self.is_typing else "  "
            self.banner.set_rows([text, Row([(lead, "muted"), *keys.left[1:]])])
