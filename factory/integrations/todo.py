"""`.factory/todo.txt`: the tasks as Tuxedo shows them, and the person's own lines.

A line of ours ends with a checksum of its words. Any other line, even one of ours that was reworded, is the
person's, and only their accepting or dismissing it takes it out.
"""

import hashlib
import os
import re
import time
import unicodedata
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from factory.errors import BadInput
from factory.model.plan import PlannedTask, default_among
from factory.paths import Project, write_atomically
from factory.views.outcome import Outcome, TaskLine

MOST_BYTES = 10_000_000
_LONGEST_TITLE = 200
_LEAD = re.compile(r"(?P<tick>[xX] (?=\d{4}-)|x )?(?:\((?P<priority>[A-Za-z])\) )?(?:\d{4}-\d\d-\d\d ){0,2}")
UNSEEN = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\ufeff")  # what a paste or `cat` brings along
_OUR_TAG = re.compile(r"id:R\d+/\S+|state:[a-z]+|sum:[0-9a-f]{6}")


class Offer(Struct, frozen=True, kw_only=True):
    """Something that could become a task, such as a line of the person's."""

    id: str  # from its words, so that it means the same line however the file has changed
    text: str
    priority: int = 0
    details: str = ""
    source: str = "todo.txt"
    number: int = 0  # orders those that the record holds


def make_offer(title: str, details: str, source: str) -> Offer:
    """Titles that differ only in letter case, spacing or a closing stop have the same id."""
    title = " ".join(unicodedata.normalize("NFC", UNSEEN.sub("", title)).split())
    return Offer(id=_checksum(title.casefold().rstrip(".!"), 10), text=title, details=details, source=source)


def todo_file(project: Project) -> Path:
    return project.folder / "todo.txt"


def read_lines(path: Path) -> list[str]:
    return [line for line in re.split(r"[\r\n]+", read_text(path).removeprefix("\ufeff")) if line.strip()]


def read_text(path: Path) -> str:
    """Exactly as it is, for a file of the person's that we may rewrite."""
    if path.is_symlink():
        raise BadInput(f"{path} is a link, which rewriting would break. Make it a plain file.")
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except FileNotFoundError:
        return ""
    if len(data) > MOST_BYTES:
        raise BadInput(f"{path} is over the limit of 10 MB. It is left as it is until it is shorter.")
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode()
    raise BadInput(f"{path} is not UTF-8 text, or holds a NUL. It is left as it is until you save it as plain UTF-8.")


def offers_in(lines: Iterable[str]) -> list[Offer]:
    """The person's lines that are not ticked, each once."""
    found = (offer for line in lines if (offer := _offer(line)))
    return list({offer.id: offer for offer in found}.values())


def lines_of(outcome: Outcome) -> list[str]:
    return [_line(outcome, task) for task in outcome.tasks]


def planned_task(offer: Offer, name: str, phases: Sequence[str], roles: Sequence[str]) -> PlannedTask:
    """+phase and @role count where they name one that exists. Otherwise they are words of the title."""
    known = {f"+{_tag(phase)}".casefold(): phase for phase in phases if phase}
    known |= {f"@{_tag(role)}".casefold(): role for role in roles}
    words = offer.text.split()
    named = {word[0]: known[word.casefold()] for word in words if word.casefold() in known}
    title = " ".join(word for word in words if word.casefold() not in known) or offer.text
    return PlannedTask(
        id=name,
        title=title[:_LONGEST_TITLE].rstrip(),
        description=f"{title if len(title) > _LONGEST_TITLE else ''}\n\n{offer.details}".strip(),
        phase=named.get("+", phases[-1] if phases else ""),
        role=named.get("@", default_among(roles)),
        priority=offer.priority,
    )


def rewrite(path: Path, ours: Sequence[str], settled: Container[str] = ()) -> None:
    """Make `ours` our lines, and take out the offers whose ids are `settled`.

    Tuxedo and editors take no lock. So the old file is moved aside rather than overwritten, the new one takes only an
    empty place, and whatever turns out to have been written meanwhile goes into the next round.
    """
    draft = path.with_name(".todo.draft")
    while True:
        present, aside = read_lines(path), sorted(path.parent.glob(".todo.*.aside"))
        seen = set(present)
        rescued = dict.fromkeys(line for file in aside for line in read_lines(file) if line not in seen)
        theirs = [line for line in (*present, *rescued) if not _is_ours(line)]
        lines = [*(line for line in theirs if not ((offer := _offer(line)) and offer.id in settled)), *ours]
        if not aside and path.exists() and sorted(lines) == sorted(present):
            return  # every write costs Tuxedo its undo history
        draft.unlink(missing_ok=True)
        write_atomically(draft, "".join(f"{line}\n" for line in lines), 0o600)
        old = path.with_name(f".todo.{os.urandom(4).hex()}.aside")
        with suppress(FileNotFoundError):
            path.rename(old)
        try:
            path.hardlink_to(draft)
        except FileExistsError:
            continue
        finally:
            draft.unlink()
        for file in aside:
            file.unlink()
        if read_lines(old) == present:
            old.unlink(missing_ok=True)
            return


def _line(outcome: Outcome, task: TaskLine) -> str:
    # Tuxedo acts on words such as due:, rec: and note:, and a title must set off none of that.
    title = UNSEEN.sub("", task.title[:_LONGEST_TITLE])
    title = "".join(character if character.isprintable() else " " for character in title)
    title = re.sub(r"(?<!\S)(?=[+@]\S)", "'", re.sub(r":(?=\S)", ": ", title))
    tags = [f"+{_tag(task.phase)}" if task.phase else "", f"@{_tag(task.role)}", f"state:{task.state}"]
    words = " ".join([task.id, title, *tags, f"id:{outcome.run}/{task.id}"]).split()
    body = unicodedata.normalize("NFC", " ".join(words))
    body = body if _parts(body)[1] == body else f"#{body}"  # an id such as x would read as a tick
    if task.state in ("merged", "dropped"):
        lead = f"x {_day(task.ended or outcome.created)} "
    else:
        lead = "(A) " if task.state in ("held", "failed") else ""
    return f"{lead}{_day(outcome.created)} {body} sum:{_checksum(body)}"


def _parts(line: str) -> tuple[re.Match[str], str]:
    line = " ".join(unicodedata.normalize("NFC", UNSEEN.sub("", line)).split())
    lead = _LEAD.match(line)
    assert lead  # all of it is optional
    return lead, line[lead.end() :]


def _is_ours(line: str) -> bool:
    body, _, checksum = _parts(line)[1].rpartition(" sum:")
    return checksum == _checksum(body)


def _offer(line: str) -> Offer | None:
    if _is_ours(line):
        return None
    lead, body = _parts(line)
    text = " ".join(word for word in body.split() if not _OUR_TAG.fullmatch(word))
    if lead["tick"] or not text:
        return None
    priority = ord("Z") + 1 - ord(lead["priority"].upper()) if lead["priority"] else 0
    return Offer(id=_checksum(text, 8), text=text, priority=priority)


def _checksum(text: str, length: int = 6) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def _tag(name: str) -> str:
    return re.sub(r"\W+", "-", name).strip("-") or "-"


def _day(moment: float | None) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))
