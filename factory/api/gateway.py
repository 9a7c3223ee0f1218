"""The API on TCP. It checks the token and the limits, and passes each request on to the engine's socket.

It is a process apart from the engine, so the port is open exactly as long as `factory serve` runs.
"""

import asyncio
import hmac
import logging
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

import aiohttp
from aiohttp import web
from yarl import URL

from factory.api import limits
from factory.api.keeper import Keeper
from factory.api.wire import FROM_OUTSIDE, HOOK_PATH, MOST_BYTES, error_response
from factory.errors import FactoryError
from factory.integrations.gitea.values import is_signed

MOST_HOOK_BYTES = 2_000_000
_MOST_UNVERIFIED_BYTES = 64_000_000  # of all the deliveries that are still arriving
_SOON = {"Retry-After": "1"}
_PASSED_BACK = ("Content-Type", "Allow")


class Gateway:
    def __init__(self, keeper: Keeper, token: str, label: str = "", hook_secret: str = "") -> None:
        self._keeper, self._token, self._label, self._hook_secret = keeper, token, label, hook_secret
        self._allowance = limits.Allowance(limits.BURST, limits.PER_SECOND)
        self._strangers = limits.Allowance(limits.STRANGERS_BURST, limits.STRANGERS_PER_SECOND)
        self._lobby = limits.Lobby()
        self._open = self._unverified = 0
        self._deliveries: set[asyncio.Task[web.StreamResponse]] = set()

    @asynccontextmanager
    async def listening(self, port: socket.socket) -> AsyncIterator[None]:
        # aiohttp would print each malformed request, headers and all, and so let anyone fill the log.
        (quiet := logging.getLogger(__name__)).addFilter(_is_our_fault)
        server = web.Server(
            self._handle, logger=quiet, access_log=None, handler_cancellation=True, auto_decompress=False
        )
        listener = await asyncio.get_running_loop().create_server(lambda: self._lobby.enter(server()), sock=port)
        try:
            yield
        finally:
            listener.close()
            server.pre_shutdown()
            await server.shutdown(0.2)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            if self._label and (request.method, request.path) == ("POST", HOOK_PATH):
                return await self._take_delivery(request)
            if not self._has_token(request):
                return self._turn_away("Give the token, as Authorization: Bearer TOKEN.")
            refusal = self._admit(request)
            return await self._pass_on(request) if refusal is None else refusal
        except web.HTTPRequestEntityTooLarge as error:
            response = error_response(413, error.text or "")
            response.force_close()
            return response

    def _has_token(self, request: web.BaseRequest) -> bool:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return scheme.lower() == "bearer" and token.isascii() and hmac.compare_digest(token.strip(), self._token)

    def _turn_away(self, why: str) -> web.Response:
        if self._strangers.take():
            response = error_response(401, why, {"WWW-Authenticate": "Bearer"})
        else:
            response = error_response(429, f"Too many requests were refused. {why}", _SOON)
        response.force_close()
        return response

    def _admit(self, request: web.BaseRequest) -> web.Response | None:
        """Gives the refusal, if there is one."""
        self._lobby.admit(request.protocol)
        if self._open >= limits.MOST_OPEN:
            return error_response(429, f"{limits.MOST_OPEN} requests are open, which is the limit.", _SOON)
        if not self._allowance.take():
            return error_response(429, f"The limit is {limits.PER_SECOND} requests a second.", _SOON)
        return None

    async def _pass_on(self, request: web.BaseRequest) -> web.StreamResponse:
        key = request.headers.get("Idempotency-Key", "")
        if not (key.isascii() and key.isprintable()):
            return error_response(400, "An Idempotency-Key is made of printable ASCII characters.")
        if not (request.rel_url.raw_path_qs.isascii() and request.rel_url.raw_path.startswith("/")):
            return error_response(400, "The path must start with / and be percent-encoded.")
        self._open += 1
        try:
            body = b"".join([chunk async for chunk in _chunks(request, MOST_BYTES)])
            address = URL(f"http://engine{request.rel_url.raw_path_qs}", encoded=True)
            return await self._ask(request, address, body, {FROM_OUTSIDE: "1", "Idempotency-Key": key})
        finally:
            self._open -= 1

    async def _take_delivery(self, request: web.BaseRequest) -> web.StreamResponse:
        """Gitea signs with a secret of its own, so it never holds the token, which could do far more."""
        unsigned, body = "X-Gitea-Signature does not fit the body and the webhook secret.", bytearray()
        if not (signature := request.headers.get("X-Gitea-Signature")):
            return self._turn_away(unsigned)
        try:
            async for chunk in _chunks(request, MOST_HOOK_BYTES):
                body += chunk
                self._unverified += len(chunk)
                if self._unverified > _MOST_UNVERIFIED_BYTES and len(body) > 64_000:  # a usual one always fits
                    return error_response(429, "Too many large deliveries are arriving.", _SOON)
        finally:
            self._unverified -= len(body)
        if not is_signed(bytes(body), signature, self._hook_secret):
            return self._turn_away(unsigned)
        if (refusal := self._admit(request)) is not None:
            return refusal
        if request.headers.get("X-Gitea-Event") != "issues":
            return web.json_response({"run": None, "note": "Only events of issues start runs."})
        address = URL("http://engine/forge/issue-event").with_query(label=self._label)
        # Gitea hangs up after five seconds and never tries again, so the delivery must outlast its connection.
        delivery = asyncio.create_task(self._ask(request, address, bytes(body), {}))
        self._deliveries.add(delivery)
        delivery.add_done_callback(self._deliveries.discard)
        return await asyncio.shield(delivery)

    async def _ask(
        self, request: web.BaseRequest, address: URL, body: bytes, headers: Mapping[str, str]
    ) -> web.StreamResponse:
        try:
            async with await self._keeper.request(request.method, address, body, headers) as reply:
                back = {name: reply.headers[name] for name in _PASSED_BACK if name in reply.headers}
                back |= {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
                if reply.content_type != "text/event-stream":
                    return web.Response(body=await reply.read(), status=reply.status, headers=back)
                stream = web.StreamResponse(headers=back)
                with suppress(aiohttp.ClientError, ConnectionError):  # it ends with the engine, or with its reader
                    await stream.prepare(request)
                    async for chunk in reply.content.iter_any():
                        await stream.write(chunk)
                return stream
        except aiohttp.ClientError:
            return error_response(503, "The engine went away, and is being started again. Ask again.", _SOON)
        except FactoryError:
            return error_response(503, "The engine cannot start. See .factory/engine.log.", _SOON)


async def _chunks(request: web.BaseRequest, most: int) -> AsyncIterator[bytes]:
    too_large = web.HTTPRequestEntityTooLarge(most, 0, text=f"A request's body is at most {most:,} bytes.")
    if (request.content_length or 0) > most:
        raise too_large
    if request.headers.get("Expect", "").lower() == "100-continue":  # curl asks before it sends a long plan
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0
    size = 0
    async for chunk in request.content.iter_any():
        if (size := size + len(chunk)) > most:
            raise too_large
        yield chunk


def _is_our_fault(entry: logging.LogRecord) -> bool:
    error = entry.exc_info[1] if entry.exc_info else None
    return not isinstance(error, aiohttp.http.HttpProcessingError | ConnectionError | web.RequestPayloadError)
