"""Reads a provider's answer as it passes: the tokens used, any error, and whether it reached its end."""

from typing import Any

import msgspec

from factory.model.usage import Usage

_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed", "response.done")
_CACHED = ("prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens")  # DeepSeek, Moonshot, Mistral


class Meter:
    def __init__(self, api: str) -> None:
        self._api = api
        self._counts: dict[str, Any] = {}
        self.error = ""  # not yet redacted
        self.complete = False  # the model finished, though usage may follow
        self.ended = False  # the event that callers take for the end has come

    def read_line(self, line: bytes) -> bool:
        """Take one line of a stream. True if it reports an error."""
        if not line.startswith(b"data:"):
            return False
        if line[5:].strip() == b"[DONE]":
            self.complete = self.ended = True
            return False
        return self.read_json(line[5:])

    def read_json(self, data: bytes) -> bool:
        try:
            value = msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return False
        events = value if isinstance(value, list) else [value]
        return bool([event for event in events if isinstance(event, dict) and self._read(event)])

    def _read(self, event: dict[str, Any]) -> bool:
        choice = _at(event, "choices", 0)
        for holder in (_at(event, "message"), _at(event, "response"), _at(event, "x_groq"), choice, event):
            counts = _at(holder, "usage") or _at(holder, "usageMetadata")
            if isinstance(counts, dict):
                self._counts |= {name: count for name, count in counts.items() if count or name == "cost"}
        error = event.get("error") or _at(event, "response", "error") or (event.get("type") == "error" and event)
        if not error and _at(choice, "finish_reason") in ("error", "network_error"):
            error = _at(choice, "error") or "It gave no reason."
        if error:
            self.error = str(_at(error, "message") or error)
        self.ended |= bool(error) or event.get("type") in _LAST_EVENTS
        finished = _at(choice, "finish_reason") or _at(event, "candidates", 0, "finishReason")
        self.complete |= self.ended or bool(finished or _at(event, "promptFeedback", "blockReason"))
        return bool(error)

    def usage(self, provider: str, model: str) -> Usage | None:
        """Without a price. None if the provider gave no counts."""
        if not self._counts:
            return None
        count, written = self._count, 0
        if self._api == "anthropic-messages":  # the one format whose input leaves out cached tokens
            read, written = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
            taken, output = count("input_tokens") + read + written, count("output_tokens")
        elif self._api == "google-generative-ai":
            read = count("cachedContentTokenCount")
            taken = count("promptTokenCount") + count("toolUsePromptTokenCount")
            output = count("candidatesTokenCount") + count("thoughtsTokenCount")
        else:
            details = "prompt_tokens_details" if "prompt_tokens" in self._counts else "input_tokens_details"
            read = count(details, "cached_tokens") or max(map(count, _CACHED))
            written = count(details, "cache_write_tokens")
            taken = count("prompt_tokens") or count("input_tokens")
            # Some providers count reasoning in the total alone.
            output = max(count("completion_tokens") or count("output_tokens"), count("total_tokens") - taken)
        fresh = max(0, taken - read - written)
        return Usage(provider=provider, model=model, input=fresh, output=output, cache_read=read, cache_write=written)

    def billed(self) -> float | None:
        """Dollars, as OpenRouter states them. With the person's own key, its `cost` is only its fee."""
        paths = [("cost",), *([("cost_details", "upstream_inference_cost")] if self._counts.get("is_byok") else [])]
        parts = [_at(self._counts, *path) for path in paths]
        return float(sum(parts)) if all(isinstance(part, (int, float)) and part >= 0 for part in parts) else None

    def _count(self, *path: str) -> int:
        value = _at(self._counts, *path)
        return max(0, int(value)) if isinstance(value, (int, float)) else 0


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
