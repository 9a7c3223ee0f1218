"""The answers that workers get without asking the person again."""

from collections.abc import Sequence
from functools import partial

from factory.model.knowledge import Remembered
from factory.record.reader import Reader
from factory.views.knowledge import answers
from panels.kit.actions import action
from panels.kit.dialogs import Confirm
from panels.kit.rows import BLANK, Row, heading, paragraph
from panels.kit.steering import ask_why
from panels.settings.section import Item, Section, button

_ABOUT = "A worker that asks one of these questions again gets your answer at once."


def _none_selected(section: "Answers") -> str:
    return "" if section.item.subject else "Select an answer."


class Answers(Section[list[Remembered]]):
    TITLE = "Answers"

    def read(self, record: Reader) -> list[Remembered]:
        return answers(record)

    def draw(self) -> Sequence[Row]:
        about = _ABOUT if self.data else "When you answer a worker's question, the answer is kept here for the others."
        rows = [heading(self.TITLE, "that are remembered"), BLANK, *paragraph(about, "muted")]
        for one in reversed(self.data):
            item = Item(f"{one.id}, asked by {one.task} {one.title}", subject=one)
            row = partial(Row, key=one.id, value=item, wrap=True)
            buttons = [button("record", "record"), " ", button("forget", "forget")]
            rows += [BLANK, row([(one.question[:1000], "bold")], buttons), row(["  ", one.answer[:1000]], indent=2)]
        return rows

    @action("r", "Write it into the project as a decision record", hint="record", unless=_none_selected)
    def record(self) -> None:
        ask_why(self.panel, self.item.subject.id)

    @action("x", "Forget this answer", hint="forget", unless=_none_selected)
    def forget(self) -> None:
        panel, one = self.panel, self.item.subject
        question = Confirm("Forget this answer?", "The next worker that asks reaches you.")
        panel.open(question, lambda _: panel.post(f"/answers/{one.id}/forget"))
