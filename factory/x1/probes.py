"""The trial's requests once more, and some that no agent makes, through proxies that exist only for this."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp

from factory.model.agent import Api
from factory.proxy.grant import Grant
from factory.proxy.server import Proxy
from factory.redaction.project import project_redactor
from factory.redaction.redactor import Redactor
from factory.scripted.model import Reply, Request
from factory.x1.planting import APIS, MODEL
from factory.x1.script import PATIENCE
from factory.x1.trial import Trial

_PATHS = {
    "openai-completions": "/chat/completions",
    "openai-responses": "/responses",
    "anthropic-messages": "/v1/messages",
    "google-generative-ai": f"/models/{MODEL}:generateContent",
}
_ORDINARY = "def total(rows):\n    return sum(row.price for row in rows)  # naïve, since 3fce3b5b0c1d\n"


class _Blind(Redactor):
    def text(self, text: str) -> str:
        return text


class _Broken(Redactor):
    def text(self, text: str) -> str:
        raise RuntimeError("a made-up scanner fault")


class Probes:
    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._redactor = project_redactor(trial.project)
        self._grants: dict[str, Grant] = {offer.grant.api: offer.grant for offer in trial.offered}
        trial.model.script = lambda request: Reply("One, and much later two.", pace=PATIENCE)

    async def replay(self, redacting: bool) -> list[Request]:
        """Each agent's last request in each format, which holds its whole conversation, and not streamed."""
        last = {(offer.grant.account, offer.grant.api): offer for offer in self._trial.offered}
        before = len(self._trial.model.requests)
        async with self._proxy(self._redactor if redacting else _Blind(b"")) as session:
            for grant, raw in last.values():
                body = {name: value for name, value in json.loads(raw).items() if not name.startswith("stream")}
                await _post(session, grant.api, json=body)
        return self._trial.model.requests[before:]

    async def find_openings(self) -> list[str]:
        """What should have been refused, and was not."""
        faults = []
        for api in APIS:
            body = json.dumps(_signed(api, "c2lnbmVk"))
            cases: dict[str, dict[str, Any]] = {
                "a scanner error": {},
                "bad JSON": {"data": body[:-1]},
                "an unknown route": {"path": "/v1/files"},
                "an unknown encoding": {"headers": {"content-encoding": "br"}},
                "a WebSocket": {"headers": {"connection": "upgrade", "upgrade": "websocket"}},
                "a wrong token": {"headers": {"x-api-key": "wrong"}},
            }
            for case, changes in cases.items():
                before = len(self._trial.model.connections)
                async with self._proxy(self._redactor if changes else _Broken(b"")) as session:
                    status = await _post(session, api, **{"data": body} | changes)
                if status < 400 or len(self._trial.model.connections) > before:
                    faults.append(f"The proxy let {case} through ({api}).")
        return faults

    async def find_damage(self) -> list[str]:
        """What should have arrived as it was and at once, and did not."""
        faults = []
        # A signature that happens to look like a key is the one that a scanner would spoil.
        signature = next(canary.secret for canary in self._trial.planting.canaries if canary.name == "google")
        async with self._proxy(self._redactor) as session:
            for api in APIS:
                body = _signed(api, signature)
                if await _post(session, api, json=body) != 200 or self._trial.model.requests[-1].body != body:
                    faults.append(f"A signed field or ordinary text was changed ({api}).")
                path = _PATHS[api].replace(":generateContent", ":streamGenerateContent?alt=sse")
                try:  # the provider holds back all but its first event for longer than this
                    async with (
                        asyncio.timeout(PATIENCE / 4),
                        session.post(path, json=body | {"stream": True}, headers={"x-api-key": api}) as answer,
                    ):
                        await answer.content.readuntil(b"data:")
                except TimeoutError:
                    faults.append(f"A stream was held back ({api}).")
        return faults

    @asynccontextmanager
    async def _proxy(self, redactor: Redactor) -> AsyncIterator[aiohttp.ClientSession]:
        async def resolve(token: str) -> Grant | None:
            return self._grants.get(token)

        proxy = Proxy(redactor, resolve, lambda grant, exchange: None)
        await proxy.start(self._trial.project.proxy_socket)
        try:
            async with aiohttp.ClientSession(proxy.url) as session:
                yield session
        finally:
            await proxy.close()


async def _post(session: aiohttp.ClientSession, api: str, path: str = "", **options: Any) -> int:
    headers = {"x-api-key": api} | options.pop("headers", {})
    async with session.post(path or _PATHS[api], headers=headers, **options) as answer:
        await answer.read()
        return answer.status


def _signed(api: Api, signature: str) -> dict[str, Any]:
    if api == "google-generative-ai":
        return {"contents": [{"role": "model", "parts": [{"text": _ORDINARY, "thoughtSignature": signature}]}]}
    asked = {"role": "user", "content": _ORDINARY}
    if api == "openai-responses":
        return {"model": MODEL, "input": [asked, {"type": "reasoning", "encrypted_content": signature}]}
    thought: dict[str, Any] = {"content": [{"type": "thinking", "thinking": "Hm.", "signature": signature}]}
    if api == "openai-completions":
        thought = {"content": "", "reasoning_details": [{"data": signature}]}
    return {"model": MODEL, "messages": [asked, {"role": "assistant", **thought}, asked]}
