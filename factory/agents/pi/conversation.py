"""Reads the end of a pi conversation, for showing. The text is raw: redact it before it goes anywhere."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, Literal

import msgspec

BLOCK = 2**16


class Entry(msgspec.Struct, frozen=True):
    """An assistant's entry with a `tool` is a call, and its text is the arguments. The role `tool` is a result."""

    role: Literal["user", "assistant", "tool"]
    text: str
    tool: str = ""


class _Part(msgspec.Struct):
    type: str
    text: str = ""
    name: str = ""
    arguments: Any = None


class _Message(msgspec.Struct, rename="camel"):
    role: str
    content: str | list[_Part] = ""
    tool_name: str = ""
    error_message: str = ""


class _Record(msgspec.Struct):
    message: _Message


def read_conversation(path: Path, last: int) -> list[Entry]:
    """The last entries, oldest first. A conversation that has not begun has none."""
    # The agent can write this folder, and must not have us read another file, or wait on a pipe.
    if path.is_symlink() or not path.is_file():
        return []
    entries: list[Entry] = []
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        for line in _lines_backwards(file):
            if len(entries) >= last:
                break
            entries += reversed(parse_line(line))
    return entries[:last][::-1]


def _lines_backwards(file: BinaryIO) -> Iterator[bytes]:
    position = file.seek(0, os.SEEK_END)
    pieces: list[bytes] = []  # of the line in hand, last first
    while position:
        size = min(BLOCK, position)
        position = file.seek(position - size)
        start, *lines = file.read(size).split(b"\n")
        for line in reversed(lines):
            yield b"".join([line, *reversed(pieces)])
            pieces = []
        pieces.append(start)
    yield b"".join(reversed(pieces))


def parse_line(line: bytes) -> list[Entry]:
    try:
        message = msgspec.json.decode(line, type=_Record).message
    except (ValueError, RecursionError):  # torn, or no message
        return []
    parts = [_Part("text", message.content)] if isinstance(message.content, str) else message.content
    text = "\n".join(part.text for part in parts if part.type == "text")
    if message.role == "user":
        return [Entry("user", text)]
    if message.role == "toolResult":
        return [Entry("tool", text, message.tool_name)]
    if message.role != "assistant":
        return []
    said = [Entry("assistant", words) for words in (text, message.error_message) if words.strip()]
    calls = [part for part in parts if part.type == "toolCall"]
    return said + [Entry("assistant", json.dumps(call.arguments, ensure_ascii=False), call.name) for call in calls]
