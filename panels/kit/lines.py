"""Widgets that show rows. Each draws only what is in view, and repaints only the lines that changed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from rich.segment import Segment
from textual import events
from textual.dom import DOMNode
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from panels.kit.actions import action
from panels.kit.rows import Line, Row, draw, lay_out, paragraph, text_of
from panels.kit.theme import style

if TYPE_CHECKING:
    from panels.kit.panel import Panel


def panel_of(node: DOMNode) -> "Panel[Any]":
    return cast("Panel[Any]", node.app)


class Bar(Widget):
    """A few rows that take the height they need: a header, a summary, hints."""

    DEFAULT_CSS = "Bar { height: auto; padding: 0 1; }"
    ALLOW_SELECT = False

    def __init__(self, rows: Sequence[Row] = (), id: str | None = None) -> None:
        super().__init__(id=id)
        self.rows = list(rows)

    def set_rows(self, rows: Sequence[Row]) -> None:
        if (rows := list(rows)) != self.rows:
            self.rows = rows
            self.refresh(layout=len(lay_out(rows, self.size.width)) != self.size.height)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(lay_out(self.rows, width))

    def render_line(self, y: int) -> Strip:
        lines, width = lay_out(self.rows, self.size.width), self.size.width
        if y >= len(lines):
            return Strip.blank(width, self.rich_style)
        return draw(lines[y], width, self.rich_style, self.app.current_theme.dark)

    async def on_click(self, event: events.Click) -> None:
        await panel_of(self).perform(event.style.meta.get("do", ""), self)


class Lines(ScrollView, can_focus=True, inherit_bindings=False):
    """The base of `TextView` and `LineList`. `empty` says what to do next when there are no rows."""

    DEFAULT_CSS = "Lines { height: 1fr; overflow: hidden auto; scrollbar-size: 0 1; scrollbar-gutter: stable; }"
    ALLOW_SELECT = False

    def __init__(self, empty: str = "", id: str | None = None) -> None:
        super().__init__(id=id)
        self.empty = empty
        self.rows: Sequence[Row] = ()
        self.lines: list[Line] = []
        self._laid_at = -1

    @property
    def room(self) -> int:
        """The columns that a row has, between the margin and the scroll bar."""
        return max(0, self.size.width - 2)

    def set_rows(self, rows: Sequence[Row]) -> None:
        self.rows, self._laid_at = rows, self.room
        old, self.lines = self.lines, lay_out(rows or paragraph(self.empty, "muted"), self.room)
        self.virtual_size = Size(self.room, len(self.lines))
        top = self.scroll_offset.y
        for y in range(top, top + self.size.height):
            if old[y : y + 1] != self.lines[y : y + 1]:
                self.refresh_line(y)

    def on_resize(self) -> None:
        if self._laid_at != self.room:
            self.set_rows(self.rows)
        panel_of(self).repaint_soon()  # `show` may fit its rows to our size

    def jump(self, y: float) -> None:
        self.scroll_to(y=y, animate=False, immediate=True, force=True)

    def look_of(self, row: Row) -> tuple[str, str, str]:
        """The margin's sign and tone, and the background."""
        return " ", "", row.fill

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        if y >= len(self.lines):
            return Strip.blank(self.size.width, self.rich_style)
        dark = self.app.current_theme.dark
        sign, tone, fill = self.look_of(self.lines[y].row)
        base = self.rich_style + style(fill, dark)
        margin = Strip([Segment(sign, base + style(tone, dark))], 1)
        line = Strip.join([margin, draw(self.lines[y], self.room, base, dark)])
        return line.extend_cell_length(self.size.width, base)

    async def on_click(self, event: events.Click) -> None:
        await panel_of(self).perform(event.style.meta.get("do", ""), self)


class TextView(Lines):
    """Text or rows to read. With `follow`, it stays at the end as more arrives, unless the person has scrolled up."""

    def __init__(self, empty: str = "", follow: bool = False, id: str | None = None) -> None:
        super().__init__(empty, id)
        self.follow = follow

    def set_text(self, text: str, tone: str = "") -> None:
        self.set_rows(paragraph(text, tone))

    def set_rows(self, rows: Sequence[Row]) -> None:
        at_end = self.scroll_offset.y >= len(self.lines) - self.size.height or self._laid_at <= 0
        super().set_rows(rows)
        if self.follow and at_end:
            self.to_end()

    def look_of(self, row: Row) -> tuple[str, str, str]:
        return ("▏" if self.has_focus and len(self.screen.focus_chain) > 1 else " "), "accent", row.fill

    @action("j down", "Scroll down", listed=False)
    def down(self) -> None:
        self.jump(self.scroll_y + 1)

    @action("k up", "Scroll up", listed=False)
    def up(self) -> None:
        self.jump(self.scroll_y - 1)

    @action("pagedown space", "A page down", listed=False)
    def page_down(self) -> None:
        self.jump(self.scroll_y + self.size.height - 1)

    @action("pageup", "A page up", listed=False)
    def page_up(self) -> None:
        self.jump(self.scroll_y - self.size.height + 1)

    @action("home", "To the top", listed=False)
    def to_start(self) -> None:
        self.jump(0)

    @action("end G", "To the end", listed=False)
    def to_end(self) -> None:
        self.jump(len(self.lines))

    def copied_text(self) -> str:
        return "\n".join(text_of(row.left) for row in self.rows)

    @action("y", "Copy this text")
    def copy(self) -> None:
        self.app.copy_to_clipboard(self.copied_text())
        panel_of(self).tell("Copied.")


class LineList(Lines):
    """Rows to choose from. The selection stays on its key; if that row goes, its neighbour is selected.

    Enter or a double click posts `Opened`. Unless a handler calls `event.stop()`, a row with a task opens its story.
    """

    class _About(Message):
        def __init__(self, source: "LineList", row: Row) -> None:
            super().__init__()
            self.source, self.row = source, row

        @property
        def control(self) -> "LineList":
            return self.source

    class Moved(_About):
        """The selection is now on `row`."""

    class Opened(_About):
        """The person opened `row`."""

    def __init__(self, empty: str = "", id: str | None = None) -> None:
        super().__init__(empty, id)
        self.key: str | None = None
        self._places: dict[str, int] = {}  # each key's first line

    @property
    def selected(self) -> Row | None:
        return self.lines[self._places[self.key]].row if self.key in self._places else None

    def set_rows(self, rows: Sequence[Row]) -> None:
        before, resized = self._places, self._laid_at != self.room
        was_at = before.get(self.key or "", -1) - self.scroll_offset.y
        super().set_rows(rows)
        self._places = {}
        for y, line in enumerate(self.lines):
            if line.row.key is not None:
                self._places.setdefault(line.row.key, y)
        if self.key not in self._places:
            self.select(self.successor(list(before)), scroll=bool(before))
        elif resized or 0 <= was_at < self.size.height:  # unless the person has scrolled away from it
            self._show_selection()

    def successor(self, before: list[str]) -> str | None:
        """What to select when the selected row has gone, given the keys as they were."""
        at = before.index(self.key) if self.key in before else len(before)
        near = [*before[at:], *reversed(before[:at])]
        return next((key for key in near if key in self._places), next(iter(self._places), None))

    def select(self, key: str | None, scroll: bool = True) -> None:
        """A key that no row has changes nothing."""
        if key is not None and key not in self._places:
            return
        old, self.key = self.key, key
        if scroll:
            self._show_selection()
        if old != key:
            for changed in (old, key):
                if extent := self._extent(changed):
                    self.refresh_lines(extent.start, len(extent))
            if row := self.selected:
                self.post_message(self.Moved(self, row).set_sender(self))
            panel_of(self).show_footer()

    def step(self, by: int) -> None:
        if keys := list(self._places):
            at = keys.index(self.key) + by if self.key in self._places else 0
            self.select(keys[max(0, min(at, len(keys) - 1))])
            if not 0 <= at < len(keys):  # so that what lies beyond the outermost rows can be read
                self.jump(self.scroll_y + by)
        else:
            self.jump(self.scroll_y + by)

    def look_of(self, row: Row) -> tuple[str, str, str]:
        if row.key is None or row.key != self.key:
            return " ", "", row.fill
        return ("▌", "accent", "on-chosen") if self.has_focus else ("▌", "faint", row.fill)

    @action("j down", "Move down", listed=False)
    def down(self) -> None:
        self.step(1)

    @action("k up", "Move up", listed=False)
    def up(self) -> None:
        self.step(-1)

    @action("pagedown", "A page down", listed=False)
    def page_down(self) -> None:
        self.step(max(1, self.size.height - 1))

    @action("pageup", "A page up", listed=False)
    def page_up(self) -> None:
        self.step(-max(1, self.size.height - 1))

    @action("home", "To the first", listed=False)
    def to_start(self) -> None:
        self.step(-len(self.lines))

    @action("end G", "To the last", listed=False)
    def to_end(self) -> None:
        self.step(len(self.lines))

    @action("enter", "Open", listed=False, unless=lambda lines: "" if lines.selected else "Nothing is selected.")
    def open(self) -> None:
        if row := self.selected:
            self.post_message(self.Opened(self, row).set_sender(self))

    async def on_click(self, event: events.Click) -> None:
        event.prevent_default()
        y = event.y - self.gutter.top + self.scroll_offset.y
        key = self.lines[y].row.key if 0 <= y < len(self.lines) else None
        if key is not None:
            self.select(key, scroll=False)
        if name := event.style.meta.get("do"):
            await panel_of(self).perform(name, self)
        elif key is not None and event.chain == 2:
            self.open()

    def _extent(self, key: str | None) -> range:
        if key is None or key not in self._places:
            return range(0)
        start = end = self._places[key]
        while end < len(self.lines) and self.lines[end].row.key == key:
            end += 1
        return range(start, end)

    def _show_selection(self) -> None:
        if (extent := self._extent(self.key)) and self.size.height:
            first = self.key == next(iter(self._places)) and extent.stop <= self.size.height
            top = 0 if first else extent.start
            region = Region(0, top, 1, min(extent.stop - top, self.size.height))
            self.scroll_to_region(region, animate=False, immediate=True, force=True, x_axis=False)
