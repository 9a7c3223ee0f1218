"""Reading and editing the TOML files that people also edit by hand.

No error repeats a value from the file, since it may be a key in the wrong place.
"""

import fcntl
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from factory.errors import BadInput
from factory.settings.shapes import BadKey, Key

MAX_BYTES = 1_000_000


def read_text(path: Path) -> str:
    """A missing file is empty."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise BadInput(f"{path}: the file is over the limit of 1 MB.")
        return data.decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def parse(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise BadInput(f"{path}: values are nested too deeply.") from None
    except ValueError as error:
        cause, _, place = str(error).partition(" (at ")
        lines = text.rstrip().split("\n")
        number = min(int(found[1]), len(lines)) if (found := re.match(r"line (\d+)", place)) else len(lines)
        raise BadInput(f"{path}:{number}: this is not valid TOML: {cause}.{_advice(lines[number - 1])}") from None


def _advice(line: str) -> str:
    if re.search("[“”‘’]", line):
        return ' Use straight quotes (").'
    if "\r" in line.rstrip():
        return " Save the file with LF or CRLF line ends."
    if re.search("[\u00a0\u200b\ufeff]", line):
        return " The line holds an invisible character, such as a no-break space. Type it again."
    if re.search(r"=\s*[A-Za-z]", line):
        return " Text goes in quotes; true and false are lower case."
    return ""


@contextmanager
def located(text: str, path: Path) -> Iterator[None]:
    try:
        yield
    except BadKey as error:
        raise BadInput(f"{path}:{_line_of(error.key, text)}: {error}") from None


def _line_of(key: Key, text: str) -> int:
    """tomllib keeps no positions, so find the last mention of the key before which it is not yet set."""
    lines, found = text.split("\n"), 1
    mentions = [index for index, line in enumerate(lines) if key[-1].lower() in line.lower()]
    for index in mentions[:200]:
        try:
            value: Any = tomllib.loads("\n".join([*lines[:index], ""]))
        except tomllib.TOMLDecodeError:
            continue  # inside a value of several lines
        for part in key:
            value = value.get(_spelling(part, value)) if isinstance(value, dict) else None
        if value is not None:
            break
        found = index + 1
    return found


def _spelling(name: str, table: Mapping[str, Any]) -> str:
    return name if name in table else next((key for key in table if key.lower() == name), name)


def edit(text: str, path: Path, changes: Mapping[str, object]) -> str:
    """The text with dotted keys set, or removed by None. A part that holds a dot goes in double quotes."""
    import tomlkit

    parse(text, path)
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    for dotted, value in changes.items():
        if not re.fullmatch(r'(?:"[^"]+"|[^."]+)(?:\.(?:"[^"]+"|[^."]+))*', dotted):
            raise BadInput(f'"{dotted}" is not a key such as roles.developer.model.')
        *parents, last = (part.strip('"') for part in re.findall(r'"[^"]+"|[^."]+', dotted))
        table: Any = document
        for depth, part in enumerate(parents, 1):
            part = _spelling(part, table) if depth == 2 and parents[0] == "roles" else part
            if part not in table and value is not None:
                inline = isinstance(table, tomlkit.items.InlineTable)
                table[part] = tomlkit.inline_table() if inline else tomlkit.table(depth < len(parents))
            table = table.get(part, {})
            if not isinstance(table, Mapping):
                raise BadInput(f"{dotted} cannot be set, as {part} is not a table.")
        last = _spelling(last, table) if parents == ["roles"] else last
        if value is None:
            table.pop(last, None)
            continue
        try:
            plain = _without_none(msgspec.to_builtins(value))
            lines = isinstance(plain, str) and "\n" in plain and "\r" not in plain and not plain.startswith("\n")
            table[last] = tomlkit.string(plain, multiline=True) if lines else plain
        except (TypeError, ValueError):
            raise BadInput(f"{dotted} cannot hold that value.") from None
    edited = tomlkit.dumps(document)
    if len(edited.encode(errors="replace")) > MAX_BYTES or re.search("[\ud800-\udfff]", edited):
        raise BadInput(f"{path} must stay valid text of at most 1 MB.")
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return value


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Panels, the CLI and the engine are separate processes, and none may lose another's change."""
    folder.mkdir(parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)
