"""Trying a provider: one tiny request, which the engine sends through its proxy."""

from typing import Annotated, Any
from urllib.parse import quote

from msgspec import DecodeError, Meta, Struct, json

from factory.model.agent import Api
from factory.settings.config import Provider

TRIAL_ROLE = "key test"  # what its cost is booked under
_QUESTION = "Reply with OK."
_TOKENS = 16
_LISTING_SECONDS = 2
_LISTING_BYTES = 4_000_000


class TryProvider(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    model: Annotated[str, Meta(max_length=1000)] = ""  # by default, one that a role uses there, or else its usual one


class Trial(Struct, frozen=True, kw_only=True):
    provider: str
    model: str
    passed: bool
    detail: str


class _Served(Struct):
    id: str


class _Listing(Struct):
    data: list[_Served]


def served_models(provider: Provider) -> list[str]:
    """What a server that needs no key says it holds. A key only ever leaves through the proxy."""
    import urllib.request
    from http.client import HTTPException

    if provider.key or not provider.api.startswith("openai"):
        return []
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"{provider.base_url}/models", timeout=_LISTING_SECONDS) as response:
            return [model.id for model in json.decode(response.read(_LISTING_BYTES), type=_Listing).data]
    except (OSError, ValueError, HTTPException, DecodeError):
        return []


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
