"""Reads a line of a pi conversation. The text is raw: redact it before it goes anywhere."""

import json
from typing import Any, Literal

import msgspec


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
