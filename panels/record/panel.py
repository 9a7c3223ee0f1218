"""The record panel: a search box and tabs, over one section at a time."""

from typing import Any

from textual.app import ComposeResult

from factory.record.reader import Reader
from panels.kit.actions import action
from panels.kit.filters import choose_run, filter_spans
from panels.kit.input_box import InputBox
from panels.kit.lines import Bar, LineList, Lines
from panels.kit.panel import Panel
from panels.kit.rows import Row, Span
from panels.record.digest import Summary
from panels.record.log import Log
from panels.record.section import Section
from panels.record.sections import SECTIONS

Shown = tuple[Section[Any], object]


class SearchBox(InputBox):
    @action("enter", "Go to what was found", hint="results", listed=False)
    def send(self) -> None:
        super().send()

    def action_cursor_down(self, select: bool = False) -> None:
        self.screen.focus_next()


def _no_filter(app: "App") -> str:
    is_set = (app.section.SEARCHES and app.search_box.text) or app.section.run or app.section.is_filtered
    return "" if is_set and not app.is_typing else "No filter is set."


class App(Panel[Shown]):
    NAME = "record"
    AUTO_FOCUS = "LineList"
    CSS = "#head { background: $surface; } SearchBox, SearchBox:focus { max-height: 3; } Section { height: 1fr; }"

    def body(self) -> ComposeResult:
        self.head = Bar(id="head")
        self.search_box = SearchBox("Press / to search the record", allow_empty=True)
        self.sections = [kind() for kind in SECTIONS]
        self.section = self.sections[0]
        for section in self.sections[1:]:
            section.display = False
        yield from (self.head, self.search_box, *self.sections)

    def read(self, record: Reader) -> Shown:
        section = self.section
        return section, section.read(record)

    def show(self, data: Shown) -> None:
        data[0].show(data[1])
        tabs: list[Span] = []
        for section in self.sections:
            tone = "bold accent on-chosen" if section is self.section else "muted"
            tabs += [(f" {section.TITLE} ", tone, f"show_section:{section.TITLE}"), " "]
        filters = [*filter_spans("run", self.section.run, "choose_run") * self.section.BY_RUN, *self.section.filters()]
        self.head.set_rows([Row(tabs, filters)])

    def reveal(self, what: str) -> None:
        """Takes "search", a section's title, or "digest" and a time."""
        title, _, since = what.partition(" ")
        self.show_section(title)
        if what == "search":
            self._focus_box()
        elif since and isinstance(self.section, Summary):
            self.section.since = since
            self.reload()

    def selected_task(self) -> str | None:
        if self.screen.is_modal:
            return super().selected_task()
        return next((lines.selected.task for lines in self.section.query(LineList) if lines.selected), None)

    @action("", "Show a tab", listed=False)
    def show_section(self, title: str = "") -> None:
        found = next((section for section in self.sections if section.TITLE.lower() == title.lower()), self.section)
        self._turn_to(found)
        self._focus_section()

    @action("l right ]", "The next tab", hint="next tab")
    def next_tab(self) -> None:
        self.show_section(self.sections[(self.sections.index(self.section) + 1) % len(self.sections)].TITLE)

    @action("h left [", "The previous tab")
    def previous_tab(self) -> None:
        self.show_section(self.sections[self.sections.index(self.section) - 1].TITLE)

    @action("F", "Filter the log by words", hint="words", unless=lambda app: "" if app.shows_log else "Go to the log.")
    def filter_log(self) -> None:
        self._focus_box()

    @property
    def shows_log(self) -> bool:
        return isinstance(self.section, Log)

    @action("R", "Filter by run", hint="run", unless=lambda app: "" if app.section.BY_RUN else "It covers every run.")
    def choose_run(self) -> None:
        choose_run(self, self._take_run)

    @action("escape", "Clear the search and the filters", hint="clear", unless=_no_filter)
    def clear_filters(self) -> None:
        self.search_box.set_text("")
        self._take_run(None)

    def on_text_area_changed(self) -> None:
        if (words := self.search_box.text.strip()) != self.section.words:
            for section in self.sections:
                section.words = words
            self.reload()

    def on_input_box_sent(self, event: InputBox.Sent) -> None:
        event.failed()  # the words stay, since they still filter
        self._focus_section()

    def _take_run(self, run: str | None) -> None:
        for section in self.sections:
            section.run = run
            section.clear_filters()
        self.reload()

    def _turn_to(self, chosen: Section[Any]) -> None:
        self.section, self.search_box.display = chosen, chosen.SEARCHES
        self.head.styles.margin = (0, 0, int(not chosen.SEARCHES), 0)
        for section in self.sections:
            section.display = section is chosen
        self.reload()

    def _focus_box(self) -> None:
        self.search_box.screen.set_focus(self.search_box)
        self.search_box.select_all()

    def _focus_section(self) -> None:
        self.section.screen.set_focus(next(iter([*self.section.query(LineList), *self.section.query(Lines)]), None))
