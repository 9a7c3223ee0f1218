"""The audit log, newest first. Older pages are read as the end of the list comes near."""

import time

from msgspec import Struct
from textual.app import ComposeResult

from factory.model.event import Event
from factory.record.reader import Reader
from factory.reports.digest import name_of
from factory.views.log import Filter, Page, kinds, page
from factory.views.outcome import Outcome, outcome
from panels.kit.actions import action
from panels.kit.dialogs import Viewer
from panels.kit.filters import choose, filter_spans
from panels.kit.lines import Bar, LineList
from panels.kit.rows import Row, Span, cell, paragraph
from panels.kit.theme import mark
from panels.record.section import Section

_NEAR = 60  # lines from the end at which the next page is read
_MOST_HELD = 20_000
_STATES = {  # the state whose sign a verb, or a whole kind, takes
    "merged": "merged run.finished passed accepted adopted",
    "failed": "failed returned crashed",
    "held": "held budget.passed opened blocked refused removed",
    "working": "started resumed created",
    "dropped": "dropped abandoned dismissed",
}
_STATE_OF = {verb: state for state, verbs in _STATES.items() for verb in verbs.split()}


class Newest(Struct, frozen=True):
    wanted: Filter
    after: int
    page: Page


class Log(Section[Newest]):
    TITLE = "Log"
    SEARCHES = True
    DEFAULT_CSS = "Log #event { height: 3; margin-top: 1; }"

    def compose(self) -> ComposeResult:
        self.list, self.detail = LineList(), Bar(id="event")
        self.task_key: str | None = None
        self.kind: str | None = None
        self._rows: list[Row] = []
        self._held: tuple[Filter | None, int] = (None, 0)  # what the rows are for, and the highest id looked at
        self._before: int | None = None
        self._paging = False
        yield from (self.list, self.detail)

    def on_mount(self) -> None:
        self.watch(self.list, "scroll_y", self._read_older, init=False)

    @property
    def wanted(self) -> Filter:
        return Filter(self.run, self.task_key, self.kind, self.words)

    def read(self, record: Reader) -> Newest:
        wanted, (held, newest) = self.wanted, self._held
        after = newest if wanted == held else 0
        return Newest(wanted, after, page(record, wanted, after=after))

    def show(self, data: Newest) -> None:
        found, (held, newest) = data.page, self._held
        if data.wanted == held and found.newest <= newest:
            return
        rows = [_row(event) for event in found.events]
        follows = not self._rows or (self.list.key == self._rows[0].key and not self.list.scroll_y)
        if data.wanted == held and data.after == newest and found.before is None:
            self._rows = rows + self._rows
            if follows and len(self._rows) > _MOST_HELD:
                self._rows = self._rows[:_MOST_HELD]
                self._before = self._rows[-1].value.id
        else:  # another filter, or more news than one page holds
            self._rows, follows = rows, True
            self._before = found.before or (data.after + 1 if data.after else None)
        self._held, top = (data.wanted, found.newest), self.list.scroll_y
        self._draw()
        if follows:
            self.list.to_start()
        elif top:
            self.list.jump(top + len(rows))  # what the person is reading stays where it is
        self._read_older()

    def filters(self) -> list[Span]:
        return [*filter_spans("task", self.task_key, "choose_task"), *filter_spans("kind", self.kind, "choose_kind")]

    @property
    def is_filtered(self) -> bool:
        return bool(self.task_key or self.kind)

    def clear_filters(self) -> None:
        self.task_key = self.kind = None

    @action("f", "Only this event's task", hint="only this task", unless=lambda log: _no_task(log.list.selected))
    def follow_task(self) -> None:
        self._filter(self.list.selected.task if self.list.selected else None, self.kind)

    @action("T", "Filter by task", hint="task")
    def choose_task(self) -> None:
        def offer(found: Outcome) -> None:
            rows = [
                Row([mark(task.state), (f" {task.id} ", "bold"), task.title], key=f"{found.run}/{task.id}")
                for task in found.tasks
            ]
            choose(self.panel, "task", rows, lambda task: self._filter(task, self.kind))

        self.panel.background(lambda: self.panel.client.read(outcome, self.run), offer)

    @action("K", "Filter by kind of event", hint="kind")
    def choose_kind(self) -> None:
        def offer(found: list[str]) -> None:
            names = sorted({*found, *(kind.partition(".")[0] for kind in found)})
            rows = [Row([f"  {name}" if "." in name else (name, "bold")], key=name) for name in names]
            choose(self.panel, "kind", rows, lambda kind: self._filter(self.task_key, kind))

        self.panel.background(lambda: self.panel.client.read(kinds), offer)

    @action("o", "Read the event in full", hint="open", unless=lambda log: "" if log.list.selected else "It is empty.")
    def open_event(self) -> None:
        if row := self.list.selected:
            self.panel.open(Viewer(_caption(row.value), row.value.text or "It has no text.", row.task))

    def on_line_list_moved(self, event: LineList.Moved) -> None:
        self._show_event()

    def on_line_list_opened(self, event: LineList.Opened) -> None:
        if not event.row.task:
            self.open_event()

    def _filter(self, task: str | None, kind: str | None) -> None:
        self.task_key, self.kind = task, kind
        self.panel.reload()

    def _draw(self) -> None:
        if self.wanted == Filter():
            self.list.empty = "Nothing is recorded yet. Press g to type a goal: every step of it will be listed here."
        else:
            self.list.empty = "No event fits. Press Esc to clear the search and the filters."
        more = [Row([(f"Looking through {self._before - 1:,} older events…", "muted")])] if self._before else []
        self.list.set_rows(self._rows + more)
        self._show_event()

    def _show_event(self) -> None:
        row = self.list.selected
        rows = [Row([(_caption(row.value), "muted")]), *paragraph(row.value.text[:1000])] if row else []
        self.detail.set_rows(rows[:3])

    def _read_older(self) -> None:
        wanted, before = self._held[0], self._before
        if self._paging or not (wanted and before) or self.list.max_scroll_y - self.list.scroll_y > _NEAR:
            return

        def append(found: Page) -> None:
            self._paging = False
            if (wanted, before) == (self._held[0], self._before):
                self._rows, self._before = self._rows + [_row(event) for event in found.events], found.before
                self._draw()
            self._read_older()

        def failed(reason: str) -> None:
            self._paging = False
            self.panel.complain(reason)

        self._paging, client = True, self.panel.client
        self.panel.background(lambda: client.read(page, wanted, before), append, failed)


def _no_task(row: Row | None) -> str:
    return "" if row and row.task else "Select an event of a task first."


def _caption(event: Event) -> str:
    return (
        f"#{event.id}  {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(event.at))}  {name_of(event)}  {event.kind}"
    )


def _row(event: Event) -> Row:
    state = _STATE_OF.get(event.kind) or _STATE_OF.get(event.kind.partition(".")[2], "")
    sign, tone = mark(state)
    left: list[Span] = [
        (time.strftime("%d %b %H:%M:%S  ", time.localtime(event.at)), "muted"),
        f"{name_of(event):<8} ",
        (f"{sign} {cell(event.kind, max(18, len(event.kind)))} ", tone),
        event.text[:400],
    ]
    return Row(left, key=str(event.id), task=name_of(event) if event.task else None, value=event)
