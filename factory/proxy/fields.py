"""The fields of a request that are not text to redact, found by their position in each wire format."""

import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
Field = tuple[Json, str]

NOTE = "[An image or document was left out: it cannot be checked for secrets, and this role may not send them.]"
_BASE64 = re.compile(r"(data:[\w.+/-]{1,100};base64,)?[A-Za-z0-9+/_-]*={0,2}")
_MEDIA = {"image", "document", "image_url", "file", "input_audio", "video_url", "input_image", "input_file"}
_GOOGLE_MEDIA = {"inlineData", "inline_data", "fileData", "file_data"}


def _objects(parent: Any, *path: str) -> list[Json]:
    """The objects at a path, through any lists on the way. A body of another shape just has none."""
    found = [parent]
    for name in path:
        children = (item.get(name) for item in found if isinstance(item, dict))
        found = [item for child in children for item in (child if isinstance(child, list) else [child])]
    return [item for item in found if isinstance(item, dict)]


def _turns(body: Json, name: str, role: str) -> list[Json]:
    return [turn for turn in _objects(body, name) if turn.get("role") == role]


def find_signed(api: str, body: Json) -> list[Field]:
    """What the provider made and will verify, so that one changed character would end the conversation."""
    return [(holder, name) for holder, name in _signed(api, body) if isinstance(holder.get(name), str)]


def _signed(api: str, body: Json) -> Iterator[Field]:
    if api == "anthropic-messages":
        for turn in _turns(body, "messages", "assistant"):
            for block in filter(signature, _objects(turn, "content")):
                names = ("thinking", "signature") if block["type"] == "thinking" else ("data",)
                yield from ((block, name) for name in names)
    elif api == "openai-responses":
        items = _objects(body, "input")
        yield from ((item, "encrypted_content") for item in items if item.get("type") in ("reasoning", "compaction"))
    elif api == "google-generative-ai":
        for turn in _turns(body, "contents", "model"):
            yield from ((part, "thoughtSignature") for part in _objects(turn, "parts"))
    elif api == "openai-completions":  # as gateways pass on the other three
        for turn in _turns(body, "messages", "assistant"):
            yield turn, "reasoning_opaque"
            for detail in _objects(turn, "reasoning_details"):
                yield from (
                    (detail, name) for name in (("text", "signature") if detail.get("signature") else ("data",))
                )
            yield from (
                (extra, "thought_signature") for extra in _objects(turn, "tool_calls", "extra_content", "google")
            )


def signature(block: Any) -> str:
    """What identifies a signed block of Anthropic thinking. Empty for any other block."""
    if not isinstance(block, dict) or block.get("type") not in ("thinking", "redacted_thinking"):
        return ""
    return str(block.get("signature" if block["type"] == "thinking" else "data") or "")


def find_thinking(body: Json) -> set[str]:
    return {signature(block) for block in _objects(body, "messages", "content")} - {""}


def drop_thinking(body: Json, signatures: set[str]) -> None:
    for turn in _turns(body, "messages", "assistant"):
        if isinstance(turn.get("content"), list):
            kept = [block for block in turn["content"] if signature(block) not in signatures]
            turn["content"] = kept or [{"type": "text", "text": "(thinking)"}]  # a turn may not be empty


def find_media(api: str, body: Json) -> list[Json]:
    if api == "google-generative-ai":
        parts = _objects(body, "contents", "parts") + _objects(body, "systemInstruction", "parts")
        parts += _objects(body, "contents", "parts", "functionResponse", "parts")
        return [part for part in parts if not _GOOGLE_MEDIA.isdisjoint(part)]
    if api == "openai-responses":
        parts = _objects(body, "input", "content") + _objects(body, "input", "output")
    else:
        parts = _objects(body, "messages", "content")
        parts += [inner for part in parts if "content" in part for inner in _objects(part, "content")]
    return [part for part in parts if str(part.get("type")) in _MEDIA]


def replace_media(api: str, part: Json) -> None:
    kept = {name: part[name] for name in ("cache_control",) if name in part}
    part.clear()
    if api != "google-generative-ai":
        part["type"] = "input_text" if api == "openai-responses" else "text"
    part.update(kept, text=NOTE)


def find_payloads(part: Json) -> Iterator[Field]:
    """The base64 of an allowed image or document, which a chance hit would corrupt."""
    for holder in (part, *(child for child in part.values() if isinstance(child, dict))):
        for name in ("data", "url", "image_url", "file_data"):
            value = holder.get(name)
            if isinstance(value, str) and holder.get("type") != "text" and _BASE64.fullmatch(value):
                yield holder, name
