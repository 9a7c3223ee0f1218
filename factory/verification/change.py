"""What a commit changes, read so that no git setting or attribute can hide a line."""

import asyncio
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from factory.errors import FactoryError
from factory.git.command import git

MAX_BYTES = 64 * 2**20  # of the patch, with the content of binary files

Status = Literal["added", "deleted", "modified", "renamed"]
_STATUSES: dict[bytes, Status] = {b"A": "added", b"D": "deleted", b"R": "renamed"}

# A `[table]` or a `target:`. Git puts the one above each hunk in the hunk's header.
_HEADING = r"^\[.*|^[A-Za-z0-9_.-][^=:]*:[^=]*$"
_FILES_WITH_HEADINGS = ("*.toml", "*.cfg", "[Mm]akefile", "GNUmakefile", "[Jj]ustfile")
_IS_HEADING = re.compile(_HEADING)
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)")
_PRINTABLE = re.compile(rb"[ -~]{12,}")


class ChangeTooLarge(FactoryError):
    """The change is past the size that can be verified."""


class Line(Struct, frozen=True, gc=False):
    number: int  # in the new file if added, in the old one if removed
    text: str
    heading: str = ""  # in TOML, setup.cfg, Makefiles and justfiles: the table or target that holds it


class FileChange(Struct, frozen=True, kw_only=True):
    path: str
    old_path: str  # differs from `path` only if renamed
    status: Status
    mode: str  # as git writes it; "000000" once deleted
    added: tuple[Line, ...] = ()
    removed: tuple[Line, ...] = ()
    binary: bool = False
    strings: tuple[str, ...] = ()  # the readable text that a binary file gained


class Change(Struct, frozen=True, kw_only=True):
    patch: str  # for reading: binary content is left out
    files: tuple[FileChange, ...]

    @property
    def added(self) -> int:
        return sum(len(file.added) for file in self.files)

    @property
    def removed(self) -> int:
        return sum(len(file.removed) for file in self.files)

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(file.path for file in self.files)


async def read_change(repo: Path, base: str, commit: str) -> Change:
    """Compare the two commits' trees. Raises ChangeTooLarge past MAX_BYTES."""
    with tempfile.TemporaryDirectory(prefix="factory-change-") as scratch:
        # Through a file, so that its size is known before any of it is in memory.
        output, attributes = Path(scratch, "patch"), Path(scratch, "attributes")
        attributes.write_text("".join(f"{name} diff=headings\n" for name in _FILES_WITH_HEADINGS))
        settings = (f"core.attributesFile={attributes}", f"diff.headings.xfuncname={_HEADING}", "core.quotePath=false")
        await git(
            repo,
            *(word for setting in settings for word in ("-c", setting)),
            *("diff-tree", "-r", "-z", "--raw", "--patch", "--find-renames", "-l1000", f"--output={output}"),
            *("--text", "--no-textconv", "--no-ext-diff", "--no-color", "--ignore-submodules=none"),
            *("--end-of-options", base, commit, "--"),
        )
        if (size := output.stat().st_size) > MAX_BYTES:
            raise ChangeTooLarge(
                f"The change is {size / 2**20:,.0f} MiB, and at most {MAX_BYTES // 2**20} MiB can be verified. "
                "Remove generated or downloaded files from it, and list them in .gitignore."
            )
        return await asyncio.to_thread(_parse, output.read_bytes())


def _parse(output: bytes) -> Change:
    # Names come from the raw records, which are never quoted. Patches follow in the same order.
    records, _, patches = output.partition(b"\0\0")
    fields = iter(records.split(b"\0") if records else ())
    sections = iter(re.split(rb"(?m)^(?=diff --git )", patches)[1:])
    files, shown = [], []
    for record in fields:
        _, mode, _, _, letter = record.split()
        status = _STATUSES.get(letter[:1], "modified")
        old_path = _decode(next(fields))
        path = _decode(next(fields)) if status == "renamed" else old_path
        # A file that became a link, or the reverse, is written as a deletion and an addition.
        parts = [next(sections) for _ in range(2 if letter == b"T" else 1)]
        binary = any(b"\0" in part for part in parts)
        if binary:
            shown += [_decode(part.partition(b"\n--- ")[0]) + "\nBinary files differ\n" for part in parts]
            texts = []
        else:
            texts = [_decode(part) for part in parts]
            shown += texts
        lines = [line for text in texts for line in _read_lines(text)]
        files.append(
            FileChange(
                path=path,
                old_path=old_path,
                status=status,
                mode=mode.decode(),
                added=tuple(line for sign, line in lines if sign == "+"),
                removed=tuple(line for sign, line in lines if sign == "-"),
                binary=binary,
                strings=_find_new_strings(parts) if binary else (),
            )
        )
    return Change(patch="".join(shown), files=tuple(files))


def _read_lines(section: str) -> Iterator[tuple[str, Line]]:
    old = new = 0
    old_heading = new_heading = ""
    _, marker, hunks = section.partition("\n@@ ")
    for row in (marker + hunks).split("\n")[1:]:
        if hunk := _HUNK.match(row):
            old, new = int(hunk[1]), int(hunk[2])
            old_heading = new_heading = hunk[3].strip()
            continue
        sign, text = row[:1], row[1:].removesuffix("\r").removeprefix("\ufeff")
        heading = text.strip() if _IS_HEADING.match(text) else ""
        if sign not in ("+", "\\"):
            old_heading = heading or old_heading
            if sign == "-":
                yield sign, Line(old, text, old_heading)
            old += 1
        if sign not in ("-", "\\"):
            new_heading = heading or new_heading
            if sign == "+":
                yield sign, Line(new, text, new_heading)
            new += 1


def _find_new_strings(parts: list[bytes]) -> tuple[str, ...]:
    rows = [row for part in parts for row in part.partition(b"\n@@ ")[2].split(b"\n")]
    before, after = (
        dict.fromkeys(_PRINTABLE.findall(b"\n".join(row[1:] for row in rows if row.startswith(sign))))
        for sign in (b"-", b"+")
    )
    return tuple(text.decode() for text in after if text not in before)


def _decode(data: bytes) -> str:
    return data.decode(errors="replace")
