"""The box that people type in. What they typed is kept until it has safely arrived."""

import contextlib
from pathlib import Path
from urllib.parse import quote

from textual import events
from textual.message import Message
from textual.widgets import TextArea

from factory.paths import write_atomically
from panels.kit.actions import action
from panels.kit.lines import panel_of
from panels.kit.text import plain


class InputBox(TextArea):
    """Enter posts `Sent`, Ctrl+J makes a new line, and a paste keeps its lines. It grows with its text.

    With `draft`, a name unique in the project, the text outlives the panel. With `editor`, Enter makes a new line and
    Ctrl+S sends.
    """

    DEFAULT_CSS = """
    InputBox, InputBox:focus { height: auto; max-height: 10; padding: 0 1; background: transparent; }
    InputBox { border: round $faint; scrollbar-size-vertical: 1; }
    InputBox:focus { border: round $primary; }
    InputBox .text-area--placeholder { color: $muted; }
    """

    class Sent(Message):
        """Hand it to `Panel.post(..., sent=event)`, or call `done` or `failed`. Until then the box sends no more."""

        def __init__(self, box: "InputBox", text: str) -> None:
            super().__init__()
            self.box, self.text = box, text

        @property
        def control(self) -> "InputBox":
            return self.box

        def done(self) -> None:
            self.box.sending = False
            self.box.set_text(self.box.text.removeprefix(self.text))  # they may have typed on

        def failed(self) -> None:
            self.box.sending = False

    def __init__(
        self,
        placeholder: str = "",
        draft: str = "",
        text: str = "",
        editor: bool = False,
        allow_empty: bool = False,
        id: str | None = None,
    ) -> None:
        super().__init__(
            plain(text), placeholder=placeholder, highlight_cursor_line=False, show_line_numbers=editor, id=id
        )
        self.cursor_blink = False
        self.draft, self.editor, self.allow_empty = draft, editor, allow_empty
        self.sending = False
        self._given = self.text

    def on_mount(self) -> None:
        with contextlib.suppress(OSError):
            if self.draft:
                self.load_text(plain(self._draft_file.read_text(encoding="utf-8", errors="replace")))
        if not self.editor:
            self.move_cursor(self.document.end)

    def set_text(self, text: str) -> None:
        self.load_text(plain(text))
        self.move_cursor(self.document.end)
        self._keep_draft()

    def on_text_area_changed(self) -> None:
        self._keep_draft()

    @action("enter", "Send", hint="send", unless=lambda box: "Ctrl+S sends this." if box.editor else "", listed=False)
    def send(self) -> None:
        if not self.sending and (self.allow_empty or self.text.strip()):
            self.sending = True
            self.post_message(self.Sent(self, self.text).set_sender(self))

    @action("ctrl+s", "Save", hint="save", unless=lambda box: "" if box.editor else "Enter sends this.", listed=False)
    def save(self) -> None:
        self.send()

    @action("ctrl+j shift+enter", "A new line", listed=False)
    def new_line(self) -> None:
        self.replace("\n", *self.selection, maintain_selection_offset=False)

    async def _on_key(self, event: events.Key) -> None:
        if event.key == "enter" and not self.editor:
            event.stop().prevent_default()
            self.send()
        elif bindings := self._bindings.key_to_bindings.get(event.key):
            # Textual runs bindings later than it inserts characters, so a fast Backspace would hit the wrong one.
            event.stop().prevent_default()
            await self.app.run_action(bindings[0].action, self)

    async def _on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.text = plain(event.text)

    @property
    def _draft_file(self) -> Path:
        return panel_of(self).project.folder / "drafts" / quote(self.draft, safe="")

    def _keep_draft(self) -> None:
        if not self.draft:
            return
        with contextlib.suppress(OSError):  # a full disk must not stop the typing
            if self.text.strip() and self.text != self._given:
                panel_of(self).project.adopt()
                write_atomically(self._draft_file, self.text, 0o600)
            else:
                self._draft_file.unlink(missing_ok=True)
