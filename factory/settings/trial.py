"""Trying a provider: one tiny request, which the engine sends through its proxy."""

from typing import Annotated, Any
from urllib.parse import quote

from msgspec import Meta, Struct

from factory.model.agent import Api

_QUESTION = "Reply with OK."
_TOKENS = 16


class TryProvider(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    model: Annotated[str, Meta(max_length=1000)] = ""  # by default, one that a role uses there, or else its usual one


class Trial(Struct, frozen=True, kw_only=True):
    provider: str
    model: str
    passed: bool
    detail: str


def trial_path(provider: str) -> str:
    return f"/providers/{quote(provider, safe='')}/test"


def trial_request(api: Api, model: str) -> tuple[str, dict[str, Any], str]:
    """The path, the body, and a field that only a reply in that format has."""
    messages = [{"role": "user", "content": _QUESTION}]
    match api:
        case "anthropic-messages":
            return "/v1/messages", {"model": model, "max_tokens": _TOKENS, "messages": messages}, "content"
        case "openai-responses":
            return "/responses", {"model": model, "max_output_tokens": _TOKENS, "input": messages}, "output"
        case "google-generative-ai":
            contents = [{"role": "user", "parts": [{"text": _QUESTION}]}]
            body = {"contents": contents, "generationConfig": {"maxOutputTokens": _TOKENS}}
            return f"/models/{quote(model, safe='')}:generateContent", body, "usageMetadata"
        case "openai-completions":  # servers disagree on the name of the limit, and refuse the other
            return "/chat/completions", {"model": model, "messages": messages}, "choices"
