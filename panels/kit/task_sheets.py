"""The views that the task keys open."""

from typing import ClassVar

from textual.app import ComposeResult

from factory.api.changes import read_change
from factory.api.requests import Say
from factory.model.message import PERSON
from factory.record.reader import Reader
from factory.views.story import Story, story
from panels.kit.dialogs import Sheet
from panels.kit.diff import DiffView
from panels.kit.input_box import InputBox
from panels.kit.lines import TextView, panel_of
from panels.kit.rows import BLANK, Row, Span
from panels.kit.story import latest_findings, message_rows, story_rows, verdict_rows
from panels.kit.theme import mark


class TaskSheet(Sheet[Story]):
    SUBJECT: ClassVar[str]
    EMPTY: ClassVar[str] = ""
    task_key: str

    def __init__(self, key: str) -> None:
        super().__init__(key)
        self.task_key = key
        self.view = self.make_view()

    def make_view(self) -> TextView:
        return TextView()

    def body(self) -> ComposeResult:
        yield self.view

    def read(self, record: Reader) -> Story:
        return story(record, self.task_key)

    def show(self, data: Story) -> None:
        title = [mark(data.task.state), (f" {data.task.id} {data.task.title}", "bold")]
        self.title_bar.set_rows([Row(title, [(self.SUBJECT, "muted")])])
        self.view.empty = self.EMPTY
        self.view.set_rows(self.rows_of(data))

    def rows_of(self, data: Story) -> list[Row]:
        raise NotImplementedError


class StorySheet(TaskSheet):
    SUBJECT = "story"

    def rows_of(self, data: Story) -> list[Row]:
        return story_rows(data)


class VerdictSheet(TaskSheet):
    SUBJECT = "verdict"
    EMPTY = "It has no verdict yet. It is checked when its worker finishes."

    def rows_of(self, data: Story) -> list[Row]:
        return verdict_rows(data)


class DiffSheet(TaskSheet):
    SUBJECT = "diff"
    EMPTY = "It has changed nothing yet."
    view: DiffView
    _patch = ""

    def make_view(self) -> DiffView:
        return DiffView("Reading the change…")

    def read(self, record: Reader) -> Story:
        self._patch = read_change(record, self.task_key).patch
        return super().read(record)

    def rows_of(self, data: Story) -> list[Row]:
        self.view.set_patch(self._patch, latest_findings(data))
        return list(self.view.rows)


class TalkSheet(TaskSheet):
    SUBJECT = "talk"
    EMPTY = "Correct it, or ask it something. It goes on in the same conversation, even if it has finished."
    AUTO_FOCUS = "InputBox"

    def make_view(self) -> TextView:
        return TextView(follow=True)

    def body(self) -> ComposeResult:
        yield self.view
        yield InputBox("Type a message", draft=f"talk {self.task_key}")

    def rows_of(self, data: Story) -> list[Row]:
        rows = message_rows(data.messages)
        if data.task.state == "working" and any(
            one.sender == PERSON and one.status == "queued" for one in data.messages
        ):
            now: Span = ("Interrupt it", "accent", "interrupt")
            rows += [BLANK, Row([("It reads this after its present step. ", "muted"), now], wrap=True)]
        return rows

    def on_input_box_sent(self, event: InputBox.Sent) -> None:
        event.stop()
        panel_of(self).post("/messages", Say(to=self.task_key, text=event.text), sent=event)
