"""Turns a caller's request body into the one that may leave."""

import gzip
import io
import zlib
from collections.abc import Iterator
from typing import Any

import msgspec
import zstandard

from factory.proxy import fields
from factory.proxy.grant import Grant
from factory.proxy.refusal import Refusal
from factory.proxy.routes import goes_to
from factory.redaction.redactor import PLACEHOLDER, Redactor

MAX_BODY = 64 << 20
TOO_LARGE = f"The request is larger than {MAX_BODY >> 20} MiB, which is more than the proxy will check."


class History:
    """What the proxy remembers of one account's earlier requests."""

    def __init__(self, generation: int) -> None:
        self.generation = generation  # the redactor's, at the last request
        self.reported: set[str] = set()  # placeholders
        self.stale_thinking: set[str] = set()  # signed over text that is now redacted differently


class Outbound(msgspec.Struct, frozen=True):
    body: bytes
    model: str
    stream: bool
    removed: dict[str, str]  # placeholder -> where it first stands
    thinking: set[str]


def prepare(raw: bytes, encoding: str, model: str, grant: Grant, redactor: Redactor, history: History) -> Outbound:
    """`model` is the one that the path names, if it does."""
    body = _parse(raw, encoding)
    model = model or str(body.get("model") or (grant.model or "" if grant.api == "system-one" else ""))
    if grant.model is not None and (model != grant.model or "models" in body or "fallbacks" in body):
        raise Refusal(403, f"This token is for the model {grant.model} alone.")
    stream = body.get("stream") is True
    if goes_to(grant, "mistral"):
        _fit_mistral(body)
    elif stream and grant.api == "openai-completions":  # which otherwise reports no usage
        body["stream_options"] = {**(body.get("stream_options") or {}), "include_usage": True}

    thinking = fields.find_thinking(body) if grant.api == "anthropic-messages" else set()
    generation = redactor.generation
    if thinking and generation != history.generation and _holds_new_secret(body, redactor, history):
        history.stale_thinking |= thinking
    history.generation = generation
    if thinking & history.stale_thinking:
        fields.drop_thinking(body, history.stale_thinking)

    exempt = fields.find_signed(grant.api, body)
    for part in fields.find_media(grant.api, body):
        if grant.allow_images:
            exempt += fields.find_payloads(part)
        else:
            fields.replace_media(grant.api, part)
    for holder, name in exempt:
        # The first test is cached, and nearly always settles it.
        if redactor.text(holder[name]) != holder[name] and (hits := redactor.find(holder[name], known_only=True)):
            raise Refusal(400, f"A secret ({hits[0].kind}) is in `{name}`, which cannot be altered. Nothing was sent.")
        holder[name] = msgspec.Raw(msgspec.json.encode(holder[name]))

    clean = redactor.value(body)
    removed = dict(reversed(list(_compare(body, clean, ""))))
    return Outbound(
        msgspec.json.encode(clean),
        redactor.text(model),
        stream,
        dict(reversed(removed.items())),
        thinking - history.stale_thinking,
    )


def _parse(raw: bytes, encoding: str) -> fields.Json:
    try:
        if encoding == "gzip":
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(MAX_BODY + 1)
        elif encoding == "zstd":
            raw = zstandard.ZstdDecompressor().stream_reader(raw, read_across_frames=True).read(MAX_BODY + 1)
        elif encoding != "identity":
            raise Refusal(415, "The proxy reads only plain, gzip and zstd requests.")
        if len(raw) > MAX_BODY:
            raise Refusal(413, TOO_LARGE)
        return msgspec.json.decode(raw, type=fields.Json)
    except (OSError, EOFError, zlib.error, zstandard.ZstdError):
        raise Refusal(400, f"The request is not valid {encoding}.") from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise Refusal(400, "The request is not a valid JSON object.") from None


def _fit_mistral(body: fields.Json) -> None:
    """It refuses a request with any field that it does not know, and reports usage unasked."""
    body.pop("store", None)
    body.pop("stream_options", None)
    if "max_completion_tokens" in body:
        body["max_tokens"] = body.pop("max_completion_tokens")


def _holds_new_secret(body: fields.Json, redactor: Redactor, history: History) -> bool:
    """Whether one stands in what the provider has already answered. In the newest turn it spoils nothing."""
    answered = [index for index, turn in enumerate(body["messages"]) if turn.get("role") == "assistant"]
    earlier = body | {"messages": body["messages"][: max(answered, default=-1) + 1]}
    return any(mark not in history.reported for mark, _ in _compare(earlier, redactor.value(earlier), ""))


def _compare(before: Any, after: Any, where: str) -> Iterator[tuple[str, str]]:
    """Each placeholder that redaction added, with its path."""
    if before == after:
        return
    if isinstance(after, str):
        old = set(PLACEHOLDER.findall(before))
        yield from ((mark, where) for mark in PLACEHOLDER.findall(after) if mark not in old)
    elif isinstance(after, list):
        for index, pair in enumerate(zip(before, after, strict=True)):
            if pair[0] != pair[1]:
                yield from _compare(*pair, f"{where}[{index}]")
    elif isinstance(after, dict):
        for (old_name, old_item), (name, item) in zip(before.items(), after.items(), strict=True):
            yield from _compare(old_name, name, where or "request")
            yield from _compare(old_item, item, f"{where}.{name[:40]}".lstrip("."))
