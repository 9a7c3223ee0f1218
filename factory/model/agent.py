"""What every agent is given: a way to its model, and tools that the engine answers."""

from typing import Any, Literal

from msgspec import Struct

Api = Literal["openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai"]


class ModelRoute(Struct, frozen=True, kw_only=True):
    """An agent's base URL is the proxy's root, and its key is `token`. It never learns the real key."""

    provider: str
    api: Api
    model: str
    token: str
    upstream: str = ""  # the provider's own base URL, from which pi infers request options
    context_window: int | None = None
    max_tokens: int | None = None


class Tool(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema
    ends_turn: bool = False  # a call that succeeds is followed by no further model request
