"""A dialog that asks one thing after another. Each answer is worked on in a thread, and gives the next question."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from textual import events
from textual.app import ComposeResult
from textual.widgets import Input

from panels.kit.actions import action
from panels.kit.dialogs import Choices, Dialog
from panels.kit.lines import Bar, LineList, panel_of
from panels.kit.panel import Panel
from panels.kit.rows import BLANK, Row, paragraph
from panels.kit.text import flat, plain


class Done(Struct, frozen=True):
    message: str = ""
    then: Callable[[Panel[Any]], object] | None = None  # on the panel's own thread


class Option(Struct, frozen=True):
    label: str
    then: Callable[[], "Ask | Done"]
    note: str = ""
    obstacle: str = ""  # why it cannot be chosen


class Ask(Struct, frozen=True):
    question: str
    about: str = ""
    options: Sequence[Option] = ()
    more: Callable[[str], Sequence[Option]] | None = None  # typing narrows the options, and adds these
    entered: Callable[[str], "Ask | Done"] | None = None  # asks for text, in place of options
    text: str = ""
    placeholder: str = ""
    secret: bool = False
    news: Sequence[Row] = ()  # how the last answer turned out
    busy: str = ""  # shown while its answer is worked on
    stage: str = ""
    final: bool = False  # what came before it cannot be gone back to


Next = Ask | Done


class Field(Input):
    """One line, which can hide what is typed. The kit's box cannot."""

    DEFAULT_CSS = """
    Field, Field:focus { height: 3; padding: 0 1; background: transparent; background-tint: transparent; }
    Field { border: round $faint; }
    Field:focus { border: round $primary; }
    Field > .input--placeholder { color: $muted; }
    """

    async def _on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "up", "down"):
            event.stop().prevent_default()
            await panel_of(self).perform("choose" if event.key == "enter" else event.key)
        elif bindings := self._bindings.key_to_bindings.get(event.key):  # in order with the characters around it
            event.stop().prevent_default()
            await self.app.run_action(bindings[0].action, self)

    def _on_paste(self, event: events.Paste) -> None:
        event.text = flat(plain(event.text).strip())  # Input would keep only the first line

    @action("enter", "Go on", hint="go on", listed=False)
    def choose(self) -> None:
        assert isinstance(self.screen, Interview)
        self.screen.choose()


class Interview(Dialog[Done]):
    """Open it with `ask`. An error stays in the dialog, with what was typed; Esc goes back one question."""

    DEFAULT_CSS = "Interview LineList { height: auto; max-height: 10; margin-bottom: 1; }"

    def __init__(self, title: str, first: Ask | Callable[[], Next]) -> None:
        super().__init__(title)
        self.asked: list[Ask] = []
        self.field, self.list = Field(select_on_focus=False), Choices()
        self.field.cursor_blink = self.field.can_focus = self.field.display = self.list.display = False
        self._first, self._about, self._status = first, Bar(), Bar()
        self._working: object = None

    def body(self) -> ComposeResult:
        yield from (self._about, self.field, self.list, self._status)

    def on_mount(self) -> None:
        self.arrive(self._first) if isinstance(self._first, Ask) else self._work(self._first, "")

    def arrive(self, next_: Next) -> None:
        if isinstance(next_, Done):
            self.finish(next_)
            return
        self.asked = [*([] if next_.final else self.asked), next_]
        self.present(next_)

    def present(self, ask: Ask) -> None:
        news = [*ask.news, BLANK] if ask.news else []
        about = [BLANK, *news, *paragraph(ask.question, "bold accent"), *paragraph(ask.about, "muted")]
        self.field.display = self.field.can_focus = typed = bool(ask.entered or ask.more)
        self._about.set_rows(about if typed else [*about, BLANK])
        self._status.set_rows([])
        self.field.clear()  # before a hidden key could show
        self.field.password, self.field.placeholder, self.field.value = ask.secret, ask.placeholder, flat(ask.text)
        self.field.cursor_position = len(self.field.value)
        self.field.select_all()
        self.list.display = not ask.entered
        self.list.set_rows([])
        self._narrow()
        self.set_focus(self.field if typed else None)
        panel_of(self).show_footer()

    def on_input_changed(self) -> None:
        if self.asked:
            self._narrow()

    def _narrow(self) -> None:
        ask, text = self.asked[-1], self.field.value.strip()
        options, self.list.empty = list(ask.options), "Nothing matches." if text else ""
        if ask.more and text:
            words = text.casefold().split()
            options = [one for one in options if all(word in f"{one.label} {one.note}".casefold() for word in words)]
            shown = {(one.label, one.note) for one in options}
            options.sort(key=lambda one: one.label.casefold() != text.casefold())
            options += [one for one in ask.more(text) if (one.label, one.note) not in shown]
        width = max((len(one.label) for one in options if one.note), default=0) + 3
        rows = [
            Row(
                [(one.label.ljust(width), "muted" * bool(one.obstacle)), (one.note, "muted")],
                key=str(number),
                value=one,
            )
            for number, one in enumerate(options)
        ]
        if [row.left for row in rows] != [row.left for row in self.list.rows]:
            self.list.set_rows(rows)
            self.list.to_start()

    def on_click(self, event: events.Click) -> None:
        """A click beside it must not throw away what was typed."""
        if self.field.value or self.query_one("#frame").region.contains_point(event.screen_offset):
            event.prevent_default()

    def on_line_list_opened(self, event: LineList.Opened) -> None:
        event.stop()
        self.choose()

    @action("enter", "Choose", hint="choose", listed=False)
    def choose(self) -> None:
        if self._working or not self.asked:
            return
        ask = self.asked[-1]
        self._narrow()
        if ask.entered:
            self._work(partial(ask.entered, self.field.value.strip()), ask.busy)
        elif row := self.list.selected:
            self._refuse(row.value.obstacle) if row.value.obstacle else self._work(row.value.then, ask.busy)

    @action("j down", "Move down", listed=False)
    def down(self) -> None:
        self.list.step(1)

    @action("k up", "Move up", listed=False)
    def up(self) -> None:
        self.list.step(-1)

    @action("escape", "Back", hint="back", listed=False)
    def back(self) -> None:
        self._working = None
        if len(self.asked) > 1:
            self.asked.pop()
            self.present(self.asked[-1])
        else:
            self.finish(None)

    def _work(self, work: Callable[[], Next], busy: str) -> None:
        def ended(callback: Callable[[Any], None], value: object) -> None:
            if self._working is mine and self.is_attached:  # unless they have backed out meanwhile
                self._working = None
                callback(value)
            panel.reload()

        panel, mine = panel_of(self), object()
        self._working = mine
        self._status.set_rows(_spaced(paragraph(busy and f"● {busy}", "accent")))
        panel.background(work, partial(ended, self.arrive), partial(ended, self._refuse))

    def _refuse(self, reason: str) -> None:
        self._status.set_rows(_spaced(paragraph(reason, "bad")))


def _spaced(rows: list[Row]) -> list[Row]:
    return [*rows, BLANK] if rows else []


def conclude(panel: Panel[Any], done: Done) -> None:
    if done.message:
        panel.clear_notifications()
        panel.tell(done.message)
    panel.reload()
    if done.then:
        done.then(panel)


def ask(panel: Panel[Any], title: str, first: Ask | Callable[[], Next]) -> None:
    panel.open(Interview(title, first), partial(conclude, panel))


def said(passed: bool, text: str) -> list[Row]:
    sign = ("✓ ", "good") if passed else ("✗ ", "bad")
    return [Row([sign, (text, "" if passed else "bad")], wrap=True, indent=2)]
