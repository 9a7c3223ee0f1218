"""Reading and editing the TOML files that people also edit by hand.

No error repeats a value from the file, since it may be a key in the wrong place.
"""

import fcntl
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from contextlib import contextmanager, suppress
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
    if line.lstrip().startswith("```"):
        return " Remove the lines with ```, which came with a copy from Markdown."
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
    mentions = [index for index, line in enumerate(lines) if key[-1] in line]
    for index in mentions[:200]:
        try:
            value: Any = tomllib.loads("\n".join([*lines[:index], ""]))
        except tomllib.TOMLDecodeError:
            continue  # inside a value of several lines
        for part in key:
            value = value.get(part) if isinstance(value, dict) else None
        if value is not None:
            break
        found = index + 1
    return found


def _spelling(name: str, table: Mapping[str, Any]) -> str:
    return name if name in table else next((key for key in table if key.lower() == name), name)


def split_key(dotted: str) -> list[str]:
    if not re.fullmatch(r'(?:"[^"]+"|[^."]+)(?:\.(?:"[^"]+"|[^."]+)){0,7}', dotted):
        raise BadInput(f'"{dotted}" is not a key such as roles.developer.model.')
    return [part.strip('"') for part in re.findall(r'"[^"]+"|[^."]+', dotted)]


def edit(text: str, path: Path, changes: Mapping[str, object]) -> str:
    """The text with dotted keys set, or removed by None. A part that holds a dot goes in double quotes."""
    import tomlkit

    expected = parse(text, path)
    document = tomlkit.parse(text.replace("\r\n", "\n"))
    for dotted, value in changes.items():
        key = split_key(dotted)
        if key[0] == "roles" and key[1:] and isinstance(expected.get("roles"), dict):
            key[1] = _spelling(key[1], expected["roles"])
        try:
            plain = without_none(msgspec.json.decode(msgspec.json.encode(value)))
            if plain is None and value is not None:
                raise ValueError  # JSON turns infinity into null, which would remove the key
            _put(expected, key, plain, lambda value, *_: value)
            _put(document, key, plain, _item)
        except (TypeError, ValueError):
            raise BadInput(f"{dotted} cannot hold that value.") from None
    edited = tomlkit.dumps(document)
    if len(edited.encode()) > MAX_BYTES:
        raise BadInput(f"{path} would be over the limit of 1 MB.")
    # tomlkit leaves no blank line where it adds a table above another, and can misplace one among dotted keys.
    for candidate in (re.sub(r"(?m)^([^#\n].*\n)(?=\[[\w.-]+\]$)", r"\1\n", edited), edited):
        with suppress(tomllib.TOMLDecodeError):
            if _filled(tomllib.loads(candidate)) == _filled(expected):
                return candidate.replace("\n", "\r\n") if "\r\n" in text else candidate
    raise BadInput(f"{path}: this change does not fit the file's layout. Make it in an editor.")


def _put(table: Any, key: list[str], value: Any, make: Callable[[Any, Any, int], Any]) -> None:
    for depth, part in enumerate(key, 1):
        if not isinstance(table, MutableMapping):
            raise TypeError
        if depth < len(key) and part in table:
            table = table[part]
            continue
        if value is not None:
            for inner in reversed(key[depth:]):
                value = {inner: value}
            table[part] = make(value, table, depth)
        elif depth == len(key):
            table.pop(part, None)
        return


def _item(value: Any, parent: Any, depth: int) -> Any:
    """Tables get headers down to [roles.NAME], and are inline below that."""
    import tomlkit

    if isinstance(value, dict):
        headed = depth <= 2 and not isinstance(parent, tomlkit.items.InlineTable)
        table = tomlkit.table() if headed else tomlkit.inline_table()
        for key, inner in value.items():
            table[key] = _item(inner, table, depth + 1)
        return table
    if isinstance(value, str) and value.find("\n") > 0 and value.replace("\n", "").isprintable():
        return tomlkit.string(value, multiline=True)
    # JSON's strings and lists are valid TOML 1.0, where tomlkit's own escapes may not be.
    return tomlkit.value(json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f"))


def _filled(table: dict[str, Any]) -> dict[str, Any]:
    """Without empty tables, which vanish along with their last dotted key."""
    inner = {key: _filled(value) if isinstance(value, dict) else value for key, value in table.items()}
    return {key: value for key, value in inner.items() if value != {}}


def without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_none(item) for key, item in value.items() if item is not None}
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
