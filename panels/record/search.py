"""What the search box finds in the plans, notes, verdicts, answers and conversations of every run."""

import re
import time

from textual.app import ComposeResult

from factory.record.reader import Reader
from factory.views.search import LONGEST_TEXT, Hit, search
from panels.kit.dialogs import Viewer
from panels.kit.lines import LineList
from panels.kit.rows import BLANK, Row, Span
from panels.record.section import Section

_SHOWN = 50
_RULE = re.compile(r"([-=_])\1{7,}")  # a test runner's would fill whole lines of a passage


class Search(Section[list[Hit]]):
    TITLE = "Search"
    SEARCHES = True

    def compose(self) -> ComposeResult:
        self.list, self._shown_for = LineList(), ""
        yield self.list

    def read(self, record: Reader) -> list[Hit]:
        return search(record, self.words[:LONGEST_TEXT], _SHOWN, self.run) if self.words else []

    def show(self, data: list[Hit]) -> None:
        invitation = "Press / to search the plans, notes, verdicts, answers and conversations of every run."
        self.list.empty = "Nothing holds those words." if self.words else invitation
        self.list.set_rows([row for number, hit in enumerate(data) for row in _rows(str(number), hit)])
        if self._shown_for != self.words:
            self._shown_for = self.words
            self.list.to_start()

    def on_line_list_opened(self, event: LineList.Opened) -> None:
        if not event.row.task:
            self.panel.open(Viewer(f"{event.row.value.run or 'CEO'} {event.row.value.kind}", event.row.value.text))


def _rows(key: str, hit: Hit) -> list[Row]:
    task = f"{hit.run}/{hit.task}" if hit.task else None
    head: list[Span] = [(task or hit.run or "CEO", "bold"), (f"  {hit.kind}", "muted")]
    day = time.strftime("%d %b %H:%M", time.localtime(hit.at))
    matched = "|".join(map(re.escape, sorted(filter(None, hit.matched), key=len, reverse=True)))
    text = _RULE.sub(r"\1\1\1", hit.text)
    pieces = re.split(rf"\b({matched})\b", text) if matched else [text]
    words: list[Span] = [(piece, "bold accent" if number % 2 else "") for number, piece in enumerate(pieces)]
    return [
        Row(head, [(day, "muted")], key=key, task=task, value=hit),
        Row(["  ", *words], key=key, task=task, value=hit, wrap=True, indent=2),
        BLANK,
    ]
