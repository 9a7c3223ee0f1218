"""The lines of a written plan as a tree of headings and list items.

A Markdown parser would not do: plans are typed with Word's bullets, uneven indents and "Phase 1:" lines, and a
task's text must reach its worker as it was written.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from factory.plans.fields import PHASE, TASK_ID, read_field, unwrap
from factory.plans.validation import LineFault

MAX_DEPTH = 40
MAX_LINES = 200_000
_PHASE_LEVEL, _TASK_LEVEL = 2.5, 7  # of lines that act as headings

_HEADING = re.compile(r"(#{1,6})\s+(.*)|(#{2,6})([^\W_].*)")
_ITEM = re.compile(
    r"""(?: [-*+–—]\s+ | [•◦▪▫‣·●○■\uf0b7]\s* | -(?=\[|[A-Z][a-z]) | (?=\[[ xX]?\]\s|[☐☑☒✅✓✔])
          | \(?(?P<number>\d{1,5}(?:\.\d{1,4})*)[.)](?:\s+|(?=[A-Z][a-z]))
          | (?P<dotted>\d{1,3}(?:\.\d{1,3})+)\s+(?=[A-Z*])
          | \(?(?P<letter>[a-z])[.)]\s+ )
        (?P<box>\[\s?[xX✓✔]?\s?\](?!\()|[☐☑☒✅✓✔]\ufe0f?)? \s* (?P<text>.*)""",
    re.VERBOSE,
)
PASTED = re.compile(r"[\u00a0\u202f]|\x1b\[[\d;]*m")  # no-break spaces and colour codes
_FENCE = re.compile(r"(`{3,})[^`]*|(~{3,}).*")
_RULE = re.compile(r"[-*_=][-*_= ]{2,}|[-*+•]")


@dataclass(slots=True)
class Node:
    kind: Literal["heading", "item", "text", "verbatim", "rule"]
    line: int
    raw: str
    text: str = ""  # without its marker
    level: float = 0  # of a heading; for anything else, its indent
    gap: int = 0  # blank lines before it
    number: str = ""  # of a numbered item
    ticked: bool | None = None  # None: it has no box
    children: list["Node"] = field(default_factory=list)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def as_written(nodes: Iterable[Node]) -> str:
    kept = list(nodes)
    while kept and kept[-1].kind == "rule":
        kept.pop()
    return textwrap.dedent("\n".join("\n" * node.gap + node.raw for node in kept)).strip("\n")


def read_outline(text: str) -> Node:
    nodes = list(scan(text))
    root = Node("heading", 1, "")
    headings: list[Node] = [root]
    items: list[Node] = []
    for index, node in enumerate(nodes):
        following = nodes[index + 1] if index + 1 < len(nodes) else None
        if node.kind == "text" and not (items and node.level > items[0].level):
            _promote(node, following, headings)
        if node.kind == "heading":
            items.clear()
            if TASK_ID.match(unwrap(node.text)) and any(heading.level == _PHASE_LEVEL for heading in headings):
                node.level = max(node.level, 3)  # "## T1" stays inside the "Phase 1:" above it
            while headings[-1].level >= node.level:
                headings.pop()
            headings[-1].children.append(node)
            headings.append(node)
            continue
        # One stray space does not make a sub-item.
        while items and node.level < items[-1].level + (2 if node.kind == "item" else 1):
            items.pop()
        (items or headings)[-1].children.append(node)
        if node.kind == "item":
            items.append(node)
            if len(items) > MAX_DEPTH:
                raise LineFault(node.line, f"The list is nested more than {MAX_DEPTH} deep.")
    return root


def _promote(node: Node, following: Node | None, headings: list[Node]) -> None:
    """Make a heading of a line that acts as one."""
    text = unwrap(node.text)
    marked = [heading for heading in headings if heading.raw.lstrip().startswith("#")]
    in_task = any(TASK_ID.match(unwrap(heading.text)) for heading in marked)
    underline = following.text if following and following.kind == "rule" and not following.gap else ""
    if read_field(node.text) and not node.gap and headings[-1].level >= 3:
        return  # a task's own "phase:"
    if PHASE.fullmatch(text):
        if not (in_task and any(heading.level == 2 and not TASK_ID.match(heading.text) for heading in marked)):
            node.kind, node.level = "heading", _PHASE_LEVEL
    elif in_task:
        return
    elif (found := TASK_ID.match(text)) and (found["mark"] or text[found.end() :][:1].isupper()):
        node.kind, node.level = "heading", _TASK_LEVEL
    elif following and re.fullmatch("=+|-{3,}", underline) and _is_label(node):
        node.kind, node.level = "heading", 1 if "=" in underline else 2


def _is_label(node: Node) -> bool:
    return (node.gap > 0 or node.line == 1) and not node.text.endswith(".") and not read_field(node.text)


def scan(text: str) -> Iterator[Node]:
    """One node for each line that is not blank, and one for each code fence or comment."""
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n", MAX_LINES)
    if len(lines) > MAX_LINES:
        raise LineFault(MAX_LINES, f"The plan is over the limit of {MAX_LINES:,} lines.")
    filled = [index for index, line in enumerate(lines) if line.strip()]
    if not filled:
        return
    first, last = filled[0], filled[-1]
    if re.fullmatch(r"`{3,}(markdown|md|text)?", lines[first].strip()) and re.fullmatch("`{3,}", lines[last].strip()):
        first, last = first + 1, last - 1  # the whole plan was copied out of a chat
    margin = min((_indent(lines[index]) for index in filled if first <= index <= last), default=0)
    index, gap = first, 0
    while index <= last:
        raw = PASTED.sub(lambda found: "" if found[0][0] == "\x1b" else " ", lines[index]).rstrip()
        text = raw.lstrip("\u200b\ufeff").lstrip()
        node = Node("text", index + 1, raw, text, _indent(raw) - margin, gap)
        end = _end_of_verbatim(text, lines, index, last, index == first)
        if end is not None:
            node.kind, node.raw, index = "verbatim", "\n".join(lines[index : end + 1]).rstrip(), end
        elif node.level < 4 and (found := _HEADING.fullmatch(text)):
            node.kind, node.level = "heading", len(found[1] or found[3])
            title = found[2] or found[4]
            node.text = title.rstrip("#").rstrip() if title.rstrip("#").endswith(" ") else title
        elif index == first and re.match(r"#[^\W\d_]", text):
            node.kind, node.level, node.text = "heading", 1, text[1:]
        elif _RULE.fullmatch(text):
            node.kind = "rule"
        elif found := _ITEM.fullmatch(text):
            node.kind, node.text = "item", found["text"]
            node.number = found["number"] or found["dotted"] or found["letter"] or ""
            node.ticked = bool(found["box"].strip("[ ]☐\ufe0f")) if found["box"] else None
        gap = 0 if text else gap + 1
        index += 1
        if text:
            yield node


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))


def _end_of_verbatim(text: str, lines: list[str], start: int, last: int, at_top: bool) -> int | None:
    later = range(start + 1, last + 1)
    if fence := _FENCE.fullmatch(text):
        mark, what = fence[1] or fence[2], "code fence"
        ends = (at for at in later if lines[at].strip().startswith(mark) and not lines[at].strip().strip(mark[0]))
    elif text.startswith("<!--"):
        what = "comment"
        ends = (at for at in range(start, last + 1) if "-->" in lines[at])
    elif at_top and text == "---" and later and re.match(r"[a-z_]+:", lines[start + 1]):
        return next((at for at in later if lines[at].strip() == "---"), None)  # front matter
    else:
        return None
    if (end := next(ends, None)) is None:
        raise LineFault(start + 1, f"This {what} is never closed, so it would hide the rest of the plan.")
    return end
