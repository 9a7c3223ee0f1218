"""Reads a request in any of the four wire formats."""

import json
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from factory.model.agent import Api
from factory.scripted.values import Call, Message, Request

Json = dict[str, Any]


def read_request(path: str, headers: dict[str, str], raw: bytes) -> Request | None:
    """None if no format has that path."""
    route = path.partition("?")[0]
    google = re.search(r"/models/(.+):(streamG|g)enerateContent$", route)
    api = next((api for ending, api in _ENDINGS if route.endswith(ending)), None)
    if api is None:
        return None
    body = json.loads(raw)
    read = list(_READERS[api](body))
    return Request(
        api=api,
        model=google[1] if google else body.get("model", ""),
        path=path,
        headers=headers,
        raw=raw,
        body=body,
        at=time.time(),
        system="\n".join(part for part in read if isinstance(part, str) and part),
        tools=[
            tool.get("function", tool).get("name", "")
            for entry in body.get("tools") or ()
            for tool in entry.get("functionDeclarations", [entry])
        ],
        messages=[part for part in read if isinstance(part, Message)],
        stream=google[2] == "streamG" if google else bool(body.get("stream")),
    )


def _text(content: str | list[Json] | None) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or () if "text" in part and not part.get("thought"))


# Each reader yields the system prompt's parts as strings, and the conversation as messages.


def _chat(body: Json) -> Iterator[Message | str]:
    for message in body.get("messages", ()):
        text = _text(message.get("content"))
        functions = [call["function"] for call in message.get("tool_calls") or ()]
        if message["role"] in ("system", "developer"):
            yield text
        else:
            yield Message(message["role"], text, tuple(Call(f["name"], json.loads(f["arguments"])) for f in functions))


def _responses(body: Json) -> Iterator[Message | str]:
    yield body.get("instructions") or ""
    items = body.get("input", ())
    messages: list[Message] = []
    listed: list[Json] = [{"role": "user", "content": items}] if isinstance(items, str) else items
    for item in listed:
        if item.get("type") == "function_call":
            turn = messages.pop() if messages and messages[-1].role == "assistant" else Message("assistant")
            call = Call(item["name"], json.loads(item["arguments"]))
            messages.append(Message("assistant", turn.text, (*turn.calls, call)))
        elif item.get("type") == "function_call_output":
            messages.append(Message("tool", _text(item["output"])))
        elif item.get("role") in ("system", "developer"):
            yield _text(item.get("content"))  # one that adds tools has none
        elif "role" in item:
            messages.append(Message(item["role"], _text(item["content"])))
    yield from messages


def _anthropic(body: Json) -> Iterator[Message | str]:
    yield _text(body.get("system"))
    for message in body.get("messages", ()):
        text = _text(message["content"])
        blocks = [] if isinstance(message["content"], str) else message["content"]
        results = [Message("tool", _text(b.get("content"))) for b in blocks if b["type"] == "tool_result"]
        calls = tuple(Call(b["name"], b["input"]) for b in blocks if b["type"] == "tool_use")
        yield from results
        if message["role"] == "system":
            yield text
        elif text or not results:
            yield Message(message["role"], text, calls)


def _google(body: Json) -> Iterator[Message | str]:
    yield _text(body.get("systemInstruction", {}).get("parts"))
    for content in body.get("contents", ()):
        parts = content.get("parts", ())
        results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        yield from (Message("tool", str(result.get("output", result.get("error", result)))) for result in results)
        if _text(parts) or not results:
            yield Message(
                "assistant" if content.get("role") == "model" else "user",
                _text(parts),
                tuple(Call(call["name"], call.get("args", {})) for call in calls),
            )


_ENDINGS: list[tuple[str, Api]] = [
    ("/chat/completions", "openai-completions"),
    ("/responses", "openai-responses"),
    ("/v1/messages", "anthropic-messages"),
    ("enerateContent", "google-generative-ai"),
]
_READERS: dict[str, Callable[[Json], Iterator[Message | str]]] = {
    "openai-completions": _chat,
    "openai-responses": _responses,
    "anthropic-messages": _anthropic,
    "google-generative-ai": _google,
}
