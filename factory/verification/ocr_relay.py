"""Stands between Open Code Review and the proxy, to stop a review that is going nowhere.

Left alone, it asks a model that only writes prose 101 times for each file, and its own options go no lower than 50.
"""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp
from aiohttp import web

from factory.model.agent import ModelRoute
from factory.proxy.outbound import MAX_BODY
from factory.proxy.refusal import Refusal, error_response
from factory.verification.gemini import GeminiChat

LEVELS = ("critical", "high", "medium", "low")
MAX_FRUITLESS = 12  # replies in a row that are errors, or prose where a tool call was due
_PATHS = ("/chat/completions", "/responses", "/v1/messages")
_HEADERS = ("authorization", "anthropic-version", "user-agent")
_CALLS_A_TOOL = re.compile(rb'"tool_calls"\s*:\s*\[\s*\{|"type"\s*:\s*"(tool_use|function_call)"')


class Relay:
    url: str

    def __init__(self, route: ModelRoute, allowance: int, session: aiohttp.ClientSession) -> None:
        self.gave_up: asyncio.Future[str] = asyncio.Future()  # with the reason
        self.last_error = ""
        self.ungraded: list[str] = []  # the model's comments that Open Code Review will take as slight, or drop
        self._route, self._allowance, self._session = route, allowance, session
        self._gemini = GeminiChat() if route.api == "google-generative-ai" else None
        self._requests = self._fruitless = 0

    async def handle(self, request: web.BaseRequest) -> web.Response:
        if request.headers.get("authorization") != f"Bearer {self._route.token}" or request.path not in _PATHS:
            return Refusal(401, "This address serves one code review.").response()
        self._requests += 1
        if self._requests > self._allowance:
            self._give_up(f"it reached no result in {self._allowance} model requests.")
        if self.gave_up.done():
            return Refusal(400, "The review has been stopped.").response()
        body = await request.clone(client_max_size=MAX_BODY).json()
        reply = await self._forward(request, body)
        assert isinstance(reply.body, bytes)
        if reply.status != 200:
            self.last_error = f"the reviewer's model failed ({reply.status}): {reply.body.decode(errors='replace')}"
            self._count_fruitless(self.last_error, at_once=reply.status in (401, 403))
        elif _CALLS_A_TOOL.search(reply.body):
            self._fruitless = 0
            self.ungraded += filter(None, map(_fault_of, _comments_in(reply.body)))
        elif body.get("tools"):
            self._count_fruitless("the reviewer's model writes prose and calls no tools.")
        return reply

    async def _forward(self, request: web.BaseRequest, body: dict[str, Any]) -> web.Response:
        most = self._route.max_tokens or (self._route.context_window or 0) // 4  # its prompt may take the rest
        for name in body.keys() & {"max_tokens", "max_completion_tokens", "max_output_tokens"}:
            body[name] = min(body[name], most or body[name])  # it asks every model for 16,384
        path = request.path
        if self._gemini:
            path, body = f"/models/{self._route.model}:generateContent", self._gemini.write_request(body)
        headers = {name: request.headers[name] for name in _HEADERS if name in request.headers}
        try:
            async with self._session.post(path, json=body, headers=headers) as answer:
                data = await answer.read()
            if self._gemini and answer.status == 200:
                data = json.dumps(self._gemini.read_reply(json.loads(data))).encode()
        except (aiohttp.ClientError, ValueError) as error:
            return error_response(502, "api_error", f"No usable answer came through the proxy: {error}")
        advice = {name: answer.headers[name] for name in ("retry-after", "x-should-retry") if name in answer.headers}
        return web.Response(status=answer.status, body=data, content_type="application/json", headers=advice)

    def _count_fruitless(self, reason: str, at_once: bool = False) -> None:
        self._fruitless += 1
        if at_once or self._fruitless >= MAX_FRUITLESS:
            self._give_up(reason)

    def _give_up(self, reason: str) -> None:
        if not self.gave_up.done():
            self.gave_up.set_result(reason)


def _comments_in(reply: bytes) -> list[Any]:
    """In all three formats, a call is an object with the tool's name beside its arguments."""
    comments: list[Any] = []

    def collect(item: dict[str, Any]) -> dict[str, Any]:
        if item.get("name") == "code_comment":
            with suppress(ValueError, TypeError, KeyError):  # Open Code Review reports these itself
                comments.extend(_decoded(_decoded(item.get("input") or item["arguments"])["comments"]))
        return item

    with suppress(ValueError):
        json.loads(reply, object_hook=collect)
    return comments


def _decoded(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _fault_of(comment: Any) -> str:
    if not (isinstance(comment, dict) and comment.get("content")):
        return f"without its text: {comment}"
    if str(severity := comment.get("severity")).lower() not in LEVELS:
        return f"{f'of severity {severity!r}' if severity else 'with no severity'}: {comment['content']}"
    return ""


@asynccontextmanager
async def open_relay(proxy_url: str, route: ModelRoute, allowance: int) -> AsyncIterator[Relay]:
    async with aiohttp.ClientSession(proxy_url, timeout=aiohttp.ClientTimeout()) as session:
        relay = Relay(route, allowance, session)
        server = web.Server(relay.handle, handler_cancellation=True, access_log=None)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            relay.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
            yield relay
        finally:
            await runner.cleanup()
