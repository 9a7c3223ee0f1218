"""What the viewer shows of a node. All text passes the redactor. Call it in a thread."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from rich.filesize import decimal

from factory.paths import Project
from factory.record.reader import reading
from panels.documents.tree import OUTPUT, PROJECT, RECORD, Kind, Node, place_of
from panels.kit.diff import diff_rows
from panels.kit.rows import BLANK, Row, paragraph
from panels.kit.text import count, plain
from panels.kit.theme import colour

MOST_SHOWN = 500_000  # characters
_READ = 2 * MOST_SHOWN  # bytes. More is redacted than is shown, so that no secret is cut in two
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".ico")
_ENV_FILE = re.compile(r"(?!.*(example|sample|template))(\.env.*|.+\.env)", re.IGNORECASE)
_ABOUT = {
    PROJECT: "The project's files, as they are now. Press f to find one by name.",
    OUTPUT: "What each task changed: its diff, and its files as it left them. Press g to type a goal.",
    RECORD: "Each run as plain files: its plan, report and log, and each task's brief, verdicts and patch.",
}


class Look(Struct, frozen=True):
    width: int
    height: int
    dark: bool
    page: int = 0
    other: bool = False  # Markdown as its source, or a PDF's page as a picture


class Content(Struct, frozen=True):
    rows: Sequence[Row] = ()
    about: str = ""
    text: str = ""  # what is copied
    pages: int = 1
    has_other: bool = False


def content_of(project: Project, node: Node, look: Look) -> Content:
    if node.kind is Kind.TASK:
        return _change(project, node.task or "")
    if node.kind is not Kind.FILE:
        more = "Press Enter to list more, or f to find a file by name."
        return _note(more if node.kind is Kind.MORE else _ABOUT.get(node.key, "Enter folds and unfolds this."))
    path = place_of(project, node)
    if not path.is_file():
        return _note("This is not a plain file." if path.exists() else "This file is gone.")
    size, suffix = decimal(path.stat().st_size), path.suffix.lower()
    if suffix in _IMAGES:
        from panels.documents.pictures import image_rows

        rows, about = image_rows(path, look.width, look.height, colour("on-ground", look.dark))
        return Content(rows, f"{about} · {size}")
    return _pdf(project, path, look, size) if suffix == ".pdf" else _text(project, path, look, size)


def _note(text: str, about: str = "") -> Content:
    return Content(paragraph(text, "muted"), about)


def _redacted(project: Project, text: str) -> str:
    from factory.redaction.project import project_redactor

    # Escape codes go first, or a secret with one inside it would come out whole.
    return project_redactor(project).text(plain(text))


def _change(project: Project, task: str) -> Content:
    from factory.api.changes import read_change
    from factory.views.story import story
    from panels.kit.story import latest_findings

    with reading(project) as record:
        patch, findings = read_change(record, task).patch, latest_findings(story(record, task))
    return Content(diff_rows(patch, findings), "diff", patch) if patch else _note("It has changed nothing yet.")


def _pdf(project: Project, path: Path, look: Look, size: str) -> Content:
    from panels.documents.pictures import pdf_page

    shown, pages = pdf_page(path, look.page, look.width, look.other)
    text = _redacted(project, shown) if isinstance(shown, str) else ""
    about = f"page {min(look.page + 1, pages)} of {pages} · {size}"
    return Content(paragraph(text) if isinstance(shown, str) else shown, about, text, pages, has_other=True)


def _text(project: Project, path: Path, look: Look, size: str) -> Content:
    from panels.documents.texts import MOST_STYLED, code_rows, markdown_rows

    with path.open("rb") as file:
        data = file.read(_READ)
    if b"\0" in data:
        return _note("This is a binary file. Press o to open it outside.", size)
    if not data:
        return _note("This file is empty. Press e to edit it.", size)
    text, suffix = data.decode("utf-8-sig", errors="replace"), path.suffix.lower()
    is_env = _ENV_FILE.fullmatch(path.name)
    text = _redacted(project, _without_values(text) if is_env else text)
    most = min(MOST_SHOWN, len(text) * 9 // 10) if len(data) == _READ else MOST_SHOWN
    text, is_cut = text[:most], len(text) > most
    can_render = suffix in (".md", ".markdown") and len(text) <= MOST_STYLED
    if can_render and not look.other:
        rows = markdown_rows(text, look.width, look.dark)
    elif suffix in (".patch", ".diff") and text.startswith("diff --git "):
        rows = diff_rows(text)
    else:
        rows = code_rows(path.name, text)
    if is_cut:
        rows += [BLANK, *paragraph("This is only the start of it. Press e for all of it, in the editor.", "warn")]
    extent = "values hidden" if is_env else "the start" if is_cut else count(len(text.splitlines()), "line")
    return Content(rows, f"{extent} · {size}", text, has_other=can_render)


def _without_values(text: str) -> str:
    """The redactor spares short and common words, and here those may be passwords too."""
    from dotenv.parser import parse_stream

    lines = []
    for entry in parse_stream(io.StringIO(text)):
        typed = entry.original.string
        blank = typed[: len(typed) - len(typed.lstrip())]
        if entry.error:
            lines.append(f"{blank}••••••\n")
        elif entry.value:
            lines.append(f"{blank}{entry.key}=••••••\n")
        else:
            lines.append(re.sub(r"=.+", "=••••••", typed) if entry.key is None else typed)
    return "".join(lines)


def stamp_of(node: Node) -> tuple[int, ...]:
    """It changes when the file does."""
    try:
        found = node.path.stat() if node.path else None
    except OSError:
        return ()
    return (found.st_ino, found.st_ctime_ns, found.st_size) if found else ()
