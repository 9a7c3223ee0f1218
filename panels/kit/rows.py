"""Rows: what lists and viewers show. They are plain values, and no text in them is ever read as markup.

    Row([mark(task.state), " ", task.title], right=[(money(task.cost), "muted")], key=task.id, task="R1/T2")

A span is a string, (text, tone), or (text, tone, action) for one that can be clicked. `action` is the name of an
action, or "name:argument".
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from msgspec import Struct
from rich._wrap import divide_line
from rich.cells import cell_len, set_cell_size
from rich.console import Console, RenderableType
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from panels.kit.text import flat, plain
from panels.kit.theme import style

Tone = str | Style
Span = str | tuple[str, Tone] | tuple[str, Tone, str]
LONGEST_LINE = 20_000  # characters; a minified file is cut there, and says so


class Row(Struct, frozen=True):
    left: Sequence[Span] = ()  # cut with … when too long, unless it wraps
    right: Sequence[Span] = ()  # against the right edge
    key: str | None = None  # makes it selectable. Neighbours with one key are selected together
    task: str | None = None  # as R1/T2: the task keys act on it
    value: Any = None  # yours
    wrap: bool = False
    indent: int = 0  # of the lines that wrapping adds
    fill: str = ""  # a background tone, such as "on-added"


class Line(NamedTuple):
    """One line of the screen."""

    row: Row
    left: Sequence[Span]
    right: Sequence[Span]


BLANK = Row()


def heading(title: str, note: str = "", tone: str = "") -> Row:
    return Row([(title, f"bold {tone}"), (f"  {note}" if note else "", "muted")])


def paragraph(text: str, tone: str = "", indent: int = 0, **fields: Any) -> list[Row]:
    """Any text, a row for each of its lines. An indented line wraps under itself."""
    margin = " " * indent
    lines = plain(text).rstrip().split("\n") if text.strip() else []
    return [Row([margin, (line, tone)], wrap=True, indent=indent + _lead(line), **fields) for line in lines]


def _lead(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def rendered(renderable: RenderableType, width: int) -> list[Row]:
    """What Rich draws, such as Markdown or Syntax, as rows. It may be called in a thread."""
    console = Console(width=max(width, 1), color_system="truecolor", force_terminal=True)
    return [
        Row([(part.text, part.style.update_link() if part.style else "") for part in line])
        for line in console.render_lines(renderable, pad=False)
    ]


@lru_cache(maxsize=512)  # a column repeats a few words
def cell(text: str, width: int) -> str:
    """Padded or cut to exactly `width` columns."""
    text = flat(text)
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, max(width - 1, 0)) + "…"


def meter(done: float, total: float, width: int, tone: str = "good") -> list[Span]:
    filled = max(0, min(width, int(width * done / total))) if total else 0
    return [("━" * filled, tone), ("─" * (width - filled), "faint")]


def text_of(spans: Iterable[Span]) -> str:
    return "".join(flat(span if isinstance(span, str) else span[0]) for span in spans)


def width_of(spans: Iterable[Span]) -> int:
    return cell_len(text_of(spans))


def first_that_fits(width: int, *choices: Sequence[Span]) -> Sequence[Span]:
    """Or else the last."""
    return next((spans for spans in choices if width_of(spans) <= width), choices[-1])


def lay_out(rows: Iterable[Row], width: int) -> list[Line]:
    lines = []
    for row in rows:
        if row.wrap and width > 0:
            lines += _wrapped(row, width)
        else:
            lines.append(Line(row, row.left, row.right))
    return lines


def draw(line: Line, width: int, base: Style, dark: bool) -> Strip:
    left, right = Strip(_segments(line.left, base, dark)), Strip(_segments(line.right, base, dark))
    right = right.crop(0, width - min(left.cell_length, width // 3))
    room = max(0, width - right.cell_length - bool(right.cell_length and line.left))
    if left.cell_length > room and room and not line.row.wrap and cell_len(left.text.rstrip()) > room:
        left = Strip([*left.crop(0, room - 1), Segment("…", base + style("muted", dark))])
    return Strip.join([left.crop(0, room).extend_cell_length(width - right.cell_length, base), right])


def _wrapped(row: Row, width: int) -> list[Line]:
    text = text_of(row.left)
    room = max(4, width - (width_of(row.right) + 1 if row.right else 0))
    if (len(text) if text.isascii() else cell_len(text)) <= room:
        return [Line(row, row.left, row.right)]
    shown, indent = text[:LONGEST_LINE], min(row.indent, room // 2)
    # The first line's own lead is as wide as the indent, so the rest wraps to one width.
    breaks = [indent + place for place in divide_line(shown[indent:], room - indent)]
    spans = [(flat(span), "") if isinstance(span, str) else (flat(span[0]), *span[1:]) for span in row.left]
    lines = [
        Line(row, [" " * indent if start else "", *_between(spans, start, end)], () if start else row.right)
        for start, end in zip([0, *breaks], [*breaks, len(shown)], strict=True)
    ]
    if len(text) > len(shown):
        lines.append(Line(row, [" " * indent, (f"… and {len(text) - len(shown):,} more characters", "muted")], ()))
    return lines


def _between(spans: Sequence[tuple[Any, ...]], start: int, end: int) -> list[Any]:
    parts, at = [], 0
    for text, *rest in spans:
        if part := text[max(0, start - at) : max(0, end - at)]:
            parts.append((part, *rest))
        at += len(text)
    return parts


def _segments(spans: Iterable[Span], base: Style, dark: bool) -> list[Segment]:
    segments = []
    for span in spans:
        if isinstance(span, str):
            span = (span, "")
        look = base + (style(span[1], dark) if isinstance(span[1], str) else span[1])
        if len(span) == 3:
            look += Style(meta={"do": span[2]})
        segments.append(Segment(flat(span[0][:LONGEST_LINE]), look))
    return segments
