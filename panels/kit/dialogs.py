"""Dialogs. Open one with `panel.open(dialog, then)`: `then` gets the answer, and is not called if they back out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.screen import ModalScreen

from factory.record.reader import Reader
from panels.kit.actions import action
from panels.kit.input_box import InputBox
from panels.kit.lines import Bar, LineList, TextView, panel_of
from panels.kit.rows import BLANK, Row, paragraph, text_of

Answer = TypeVar("Answer")
Data = TypeVar("Data")


class Dialog(ModalScreen[Answer | None]):
    """A title, your `body`, and hints from its actions. Call `self.finish(answer)`."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 70%; }
    Dialog > #frame { width: 100%; max-width: 84; height: auto; max-height: 100%; }
    Dialog > #frame { border: round $primary; background: $background; }
    Dialog #hints { dock: bottom; }
    """
    GLOBAL_KEYS: ClassVar[bool] = False  # whether the page keys and the task keys work in it
    task_key: str | None = None  # what the task keys act on

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title_bar = Bar(paragraph(title, "bold"), id="title")
        self.hint_bar = Bar(id="hints")

    def body(self) -> ComposeResult:
        yield from ()

    def compose(self) -> ComposeResult:
        with Vertical(id="frame"):
            yield self.title_bar
            yield from self.body()
            yield self.hint_bar

    def on_resize(self) -> None:
        self.call_after_refresh(panel_of(self).show_footer)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.back()

    async def _on_message(self, message: Message) -> None:
        await panel_of(self).shielded(super()._on_message, message)

    def finish(self, answer: Answer | None) -> None:
        if self.app.screen is self:
            self.dismiss(answer)

    @action("escape", "Back", hint="back", listed=False)
    def back(self) -> None:
        self.finish(None)


class Sheet(Dialog[None], Generic[Data]):
    """A dialog that fills the pane and stays current: like a panel, it has `read` (in a thread) and `show`."""

    DEFAULT_CSS = """
    Sheet { background: $background; }
    Sheet > #frame { max-width: 100%; height: 100%; border: none; }
    Sheet #title { background: $surface; margin-bottom: 1; }
    Sheet #hints { background: $surface; }
    """
    GLOBAL_KEYS = True
    _asked = 0

    def read(self, record: Reader) -> Data:
        raise NotImplementedError

    def show(self, data: Data) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.reload()

    def reload(self) -> None:
        """Calls that arrive during a read become one more read."""

        def finish(callback: Callable[[Any], None], value: object) -> None:
            again, self._asked = self._asked > 1, 0
            if self.is_attached:
                callback(value)
                if again:
                    self.reload()

        panel = panel_of(self)
        self._asked += 1
        if self._asked == 1:
            work = partial(panel.client.read, self.read)
            panel.background(work, partial(finish, self.show), partial(finish, panel.complain))


class Viewer(Sheet[None]):
    """Text or rows that do not change."""

    def __init__(self, title: str, content: str | Sequence[Row], task: str | None = None) -> None:
        super().__init__(title)
        self.task_key, self.view = task, TextView()
        self._content = paragraph(content) if isinstance(content, str) else content

    def body(self) -> ComposeResult:
        yield self.view

    def on_mount(self) -> None:
        self.view.set_rows(self._content)

    def read(self, record: Reader) -> None:
        pass

    def show(self, data: None) -> None:
        pass


class Prompt(Dialog[str]):
    """Asks for text. `work` gets it in a thread; if that raises, the dialog stays, with the text and the error."""

    def __init__(
        self,
        title: str,
        placeholder: str = "",
        *,
        about: str = "",
        text: str = "",
        draft: str = "",
        allow_empty: bool = False,
        work: Callable[[str], object] = str,
    ) -> None:
        super().__init__(title)
        self.box = InputBox(placeholder, draft, text, allow_empty=allow_empty)
        self._about, self._work, self._error = Bar(paragraph(about, "muted")[:8]), work, Bar()

    def body(self) -> ComposeResult:
        yield from (self._about, self.box, self._error)

    def on_input_box_sent(self, event: InputBox.Sent) -> None:
        def done(_: object) -> None:
            event.done()
            self.finish(text)

        def failed(reason: str) -> None:
            event.failed()
            if self.is_attached:
                self._error.set_rows(paragraph(reason, "bad"))
            else:
                panel.complain(reason)

        event.stop()
        panel, text = panel_of(self), event.text.strip()
        panel.background(lambda: self._work(text), done, failed)


class Confirm(Dialog[bool]):
    """Only for what is hard to undo. `about` says what will happen."""

    def __init__(self, title: str, about: str = "") -> None:
        super().__init__(title)
        self._about = about

    def body(self) -> ComposeResult:
        yield Bar([*paragraph(self._about), BLANK])

    @action("y enter", "Yes", hint="yes")
    def agree(self) -> None:
        self.finish(True)

    @action("n escape", "No", hint="no")
    def back(self) -> None:
        self.finish(None)


class Choose(Dialog[Any]):
    """Answers with the `value` of the chosen row, or else its key. A string is its own row. Typing narrows the list."""

    DEFAULT_CSS = """
    Choose { align: center top; }  /* so that the box stays put as the list narrows */
    Choose > #frame { margin-top: 1; }
    Choose LineList { height: auto; max-height: 60vh; }
    Choose InputBox { max-height: 3; }
    """

    def __init__(self, title: str, choices: Sequence[Row | str], placeholder: str = "Type to narrow") -> None:
        super().__init__(title)
        self.choices = [Row([choice], key=choice) if isinstance(choice, str) else choice for choice in choices]
        self.box, self.list = _Filter(placeholder, allow_empty=True), Choices("Nothing matches.")

    def body(self) -> ComposeResult:
        yield from (self.box, self.list)

    def on_mount(self) -> None:
        self.list.set_rows(self.choices)

    def on_text_area_changed(self) -> None:
        words = self.box.text.casefold().split()
        rows = [row for row in self.choices if all(word in text_of(row.left).casefold() for word in words)]
        if rows != self.list.rows:
            self.list.set_rows(rows)
            self.list.to_start()

    def on_input_box_sent(self, event: InputBox.Sent) -> None:
        event.stop()
        event.failed()
        self.on_text_area_changed()
        self.list.open()

    def on_line_list_opened(self, event: LineList.Opened) -> None:
        event.stop()
        self.finish(event.row.key if event.row.value is None else event.row.value)


class _Filter(InputBox):
    """The arrows move in the list, and not in the text."""

    @action("enter", "Choose", hint="choose", listed=False)
    def send(self) -> None:
        super().send()

    def action_cursor_down(self, select: bool = False) -> None:
        self.screen.query_one(LineList).step(1)

    def action_cursor_up(self, select: bool = False) -> None:
        self.screen.query_one(LineList).step(-1)


class Choices(LineList, can_focus=False):
    def look_of(self, row: Row) -> tuple[str, str, str]:
        return ("▌", "accent", "on-chosen") if row.key and row.key == self.key else (" ", "", "")

    async def on_click(self, event: events.Click) -> None:
        await super().on_click(event)
        if event.chain == 1:
            self.open()
