"""The CEO's conversation, which pi-durable keeps in the sidecar."""

import asyncio
from collections.abc import Sequence

from factory.agents.ceo.connection import Connection, OnCall, OnText, ProviderError
from factory.agents.pi.model import describe
from factory.errors import BadInput
from factory.model.agent import ModelRoute, Tool
from factory.paths import Project

__all__ = ["ProviderError", "Sidecar"]

MAX_TURNS = 40
CHARACTERS_A_TOKEN = 4


class Sidecar(Connection):
    def __init__(self, project: Project, *, max_turns: int = MAX_TURNS, retry_seconds: float = 1.0) -> None:
        super().__init__(project)
        self._limits = {"max_turns": max_turns, "retry_ms": round(retry_seconds * 1000)}
        self._turn = asyncio.Lock()

    async def ask(
        self,
        request_id: str,
        text: str,
        *,
        route: ModelRoute,
        proxy_url: str,
        prompt: str,
        tools: Sequence[Tool],
        on_call: OnCall,
        on_text: OnText,
        thinking: str = "",
    ) -> str:
        """The CEO's last words on `text`, which may be none when a tool ended the turn. Asks take turns.

        A repeated `request_id` gets the stored reply, or carries on a turn that crashed, failed or was cancelled.
        After a crash of the engine, the call that was under way comes again with the same call id.
        """
        if not text.strip():
            raise BadInput("The message to the CEO is empty.")
        if len(text) > (limit := (route.context_window or 1_000_000) * CHARACTERS_A_TOKEN):
            raise BadInput(f"The message has {len(text):,} characters, and {route.model} takes about {limit:,}.")
        body = {"request_id": request_id, "text": text, "route": route, "proxy_url": proxy_url.rstrip("/")}
        body |= {"prompt": prompt, "tools": list(tools), "thinking": thinking}
        body["model"], body["compaction"] = await asyncio.to_thread(describe, route, thinking)
        async with self._turn:
            try:
                return str(await self.request("/ask", {**body, **self._limits}, on_call, on_text))
            except BaseException:
                await self.tell("/abort")
                raise
