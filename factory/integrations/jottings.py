"""`.factory/inbox.md`: which of the person's jottings are tasks, and taking those out without losing an edit."""

import hashlib
import os
import re
import textwrap
import time
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from factory.integrations.todo import UNSEEN, Offer, make_offer, read_text
from factory.paths import Project, write_atomically

SOURCE = "inbox.md"
MOST_AT_ONCE, LONGEST_TASK = 1000, 100_000
_LATE_WRITE_SECONDS = 2.0
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s+(.*))?$")
_BOX = re.compile(r"\s*(?:(?:[-*+•–]|\d{1,9}[.)])\s*)?\[\s?([xX✓✔-]?)\s?\](?![(\[:])\s*(.*)$")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_LABELS = frozenset({"inbox", "todo", "to do", "to-do", "tasks", "notes", "ideas", "backlog", "later", "done"})


class Sifted(NamedTuple):
    offers: list[Offer]  # each once
    groups: list[str]  # the ids of the headings that have tasks under them
    rest: str  # the file without the offers


class _Line(NamedTuple):
    sort: Literal["heading", "box", "ticked", "text", "blank"]
    depth: int  # a heading's level, or else the indentation
    title: str
    raw: str


def inbox_file(project: Project) -> Path:
    return project.folder / SOURCE


def sift(text: str, groups: Container[str] = ()) -> Sifted:
    """An open checkbox is a task, with what is indented under it. So is a heading with only text under it.

    `groups` are headings that once had tasks under them, and do not become tasks now that those have gone.
    """
    lines = list(_classify(text.removeprefix("\ufeff")))
    found: dict[str, Offer] = {}
    rest, named, under, start = ["\ufeff"] * text.startswith("\ufeff"), [], "", 0
    while start < len(lines):
        line, end = lines[start], _end_of(lines, start)
        body, is_task = lines[start + 1 : end], line.sort == "box"
        if line.sort == "heading":
            name = make_offer(line.title, "", SOURCE).id
            is_label = line.title.casefold().rstrip(":") in _LABELS
            is_group = any(one.sort in ("box", "ticked") for one in body)
            is_group |= end < len(lines) and lines[end].depth > line.depth
            named += [name] * is_group
            is_task, under = not (is_label or is_group or name in groups), "" if is_label else line.title
        details = textwrap.dedent("\n".join(one.raw.rstrip() for one in body)).strip() if is_task else ""
        fits = len(line.title) + len(details) <= LONGEST_TASK and len(found) < MOST_AT_ONCE
        if is_task and fits and any(letter.isalnum() for letter in line.title):
            context = f"Listed under: {under}" if under and line.sort == "box" else ""
            offer = make_offer(line.title, f"{details}\n\n{context}".strip(), SOURCE)
            found[offer.id] = fold(found.get(offer.id, offer), offer)
        else:
            end = start + 1
            rest.append(line.raw)
        start = end
    return Sifted(list(found.values()), named, "".join(rest))


def fold(first: Offer, again: Offer) -> Offer:
    """One offer, with the details of both."""
    if f"\n{again.details}\n" in f"\n{first.details}\n" or not again.details:
        return first
    return replace(first, details=f"{first.details}\n\n{again.details}".strip())


def _classify(text: str) -> Iterator[_Line]:
    closing = ""  # what ends the code block, comment or front matter that we are in
    for number, raw in enumerate(_LINE.findall(text)):
        line = UNSEEN.sub("", raw).rstrip().replace("\u00a0", " ").expandtabs(4)
        depth = len(line) - len(line.lstrip())
        if not line:
            yield _Line("blank", 0, "", raw)
            continue
        if closing:
            closing = "" if (closing in line if closing == "-->" else line.lstrip().startswith(closing)) else closing
        elif fence := _FENCE.match(line):
            closing = fence[1]
        elif line.lstrip().startswith("<!--") and "-->" not in line:
            closing = "-->"
        elif number == 0 and line == "---" and re.search(r"[\r\n]---", text):
            closing = "---"
        elif heading := _HEADING.match(line):
            title = heading[2] or ""
            yield _Line("heading", len(heading[1]), bare if (bare := title.rstrip("#")).endswith(" ") else title, raw)
            continue
        elif box := _BOX.match(line):
            yield _Line("ticked" if box[1] else "box", depth, box[2], raw)
            continue
        yield _Line("text", depth, "", raw)


def _end_of(lines: list[_Line], start: int) -> int:
    """Of a heading's own text, or of what is indented under an open checkbox."""
    first, end = lines[start], start + 1
    if first.sort in ("heading", "box"):
        for at in range(start + 1, len(lines)):
            line = lines[at]
            if line.sort == "heading" or (first.sort == "box" and line.sort != "blank" and line.depth <= first.depth):
                break
            if first.sort == "heading" or line.sort != "blank":
                end = at + 1
    return end


def swap(path: Path, read: str, rest: str) -> None:
    """Puts `rest` in the place of `read`, unless the file has changed.

    Editors take no lock. So the file is moved aside rather than overwritten, the new one takes only an empty place, and
    the old one is kept until `rescue` has seen that nobody was still writing to it.
    """
    if read_text(path) != read:
        return
    draft, aside = path.with_name(".inbox.draft"), path.with_name(f".inbox.{os.urandom(4).hex()}.aside")
    with suppress(FileNotFoundError, FileExistsError):
        write_atomically(draft, rest, path.stat().st_mode & 0o777)
        path.rename(aside)
        if aside.read_bytes() == read.encode():
            path.hardlink_to(draft)
            aside.rename(aside.with_suffix(f".{_checksum(read.encode())}"))
    draft.unlink(missing_ok=True)
    rescue(path)


def rescue(path: Path) -> bool:
    """Brings back what was written to a file that `swap` moved aside. True while one is still kept."""
    kept = False
    for old in sorted(path.parent.glob(".inbox.????????.*")):
        if old.suffix != f".{_checksum(old.read_bytes())}":
            try:
                path.hardlink_to(old)
            except FileExistsError:
                present = read_text(path)
                seen = set(present.splitlines())
                if lost := [line for line in read_text(old).splitlines() if line not in seen or not line.strip()]:
                    with path.open("a", encoding="utf-8") as file:
                        file.write("\n" * (present[-1:] not in "\r\n") + "\n".join(lost) + "\n")
        elif 0 <= time.time() - old.stat().st_ctime < _LATE_WRITE_SECONDS:
            kept = True
            continue
        old.unlink()
    return kept


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
