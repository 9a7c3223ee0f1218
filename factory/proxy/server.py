"""The proxy. It swaps a caller's token for the real key, and sends nothing that it has not read and redacted."""

import asyncio
import io
import logging
import re
import socket as sockets
from collections.abc import Awaitable, Callable
from pathlib import Path

import aiohttp
from aiohttp import web

from factory.errors import FactoryError
from factory.proxy import routes, waiting
from factory.proxy.grant import Exchange, Grant
from factory.proxy.outbound import MAX_BODY, TOO_LARGE, History, Outbound, prepare
from factory.proxy.refusal import Refusal
from factory.proxy.relay import BROKEN, Relay, read_body
from factory.redaction.redactor import Redactor

# A model may think in silence for minutes.
_PATIENCE = aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=900)
_STALE_THINKING = re.compile(rb"(?is)thinking.{0,200}(signature|modified)|signature.{0,200}thinking")
_ACCOUNTS = 1024
_SMALL = 32 << 10  # checking this much takes about as long as handing it to a thread


class Proxy:
    """`report` is called once for each request that the provider answered or could not be reached for.

    It is also called, with `waits`, when a request begins to wait for a busy provider.
    """

    url: str

    def __init__(
        self,
        redactor: Redactor,
        resolve: Callable[[str], Awaitable[Grant | None]],
        report: Callable[[Grant, Exchange], None],
    ) -> None:
        self._redactor, self._resolve, self._report = redactor, resolve, report
        self._histories: dict[str, History] = {}

    async def start(self, socket: Path) -> None:
        socket.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        socket.unlink(missing_ok=True)
        listener = sockets.socket(sockets.AF_UNIX)
        listener.bind(str(socket))
        socket.chmod(0o600)  # before it listens
        self._socket = socket
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=60),
            timeout=_PATIENCE,
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        server = web.Server(self._handle, handler_cancellation=True, auto_decompress=False, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        await web.SockSite(self._runner, listener).start()

    async def close(self) -> None:
        await self._runner.cleanup()
        await self._session.close()
        self._socket.unlink(missing_ok=True)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            return await self._serve(request)
        except Refusal as refusal:
            return refusal.response()
        except FactoryError as error:
            return Refusal(403, str(error)).response()
        except RecursionError:
            return Refusal(400, "The request is nested too deeply to check.").response()
        except Exception as error:
            # Only the type: the message may quote the request.
            logging.getLogger(__name__).error("A request could not be checked: %s", type(error).__name__)
            return Refusal(400, f"The proxy could not check this request ({type(error).__name__}).").response()

    async def _serve(self, request: web.BaseRequest) -> web.StreamResponse:
        grant = await self._admit(request)
        url, model = routes.route(request, grant)
        raw = await _read(request)
        self._redactor.learn({grant.key: "provider-key"})
        history = self._recall(grant.account)
        encoding = ",".join(request.headers.getall("content-encoding", ["identity"])).lower()
        passed = {name: request.headers[name] for name in routes.PASSED_HEADERS if name in request.headers}

        def check() -> tuple[Outbound, dict[str, str]]:
            if self._redactor.text(model) != model:
                raise Refusal(400, "The model's name holds a secret.")
            return prepare(raw, encoding, model, grant, self._redactor, history), self._redactor.value(passed)

        waited = 0.0
        while True:
            quick = self._redactor.is_warm and encoding == "identity" and len(raw) <= _SMALL
            sent, headers = check() if quick else await asyncio.to_thread(check)
            relay = Relay(grant, sent, history, self._redactor, self._report)
            try:
                answer = await self._session.post(
                    url,
                    data=sent.body if len(sent.body) < 1 << 20 else io.BytesIO(sent.body),  # sent in pieces
                    headers=headers | {"content-type": "application/json"} | routes.authorise(grant),
                    allow_redirects=False,
                    proxy=routes.find_gateway(url.origin()),
                )
            except BROKEN as error:
                return await relay.unreachable(error)
            async with answer:
                if answer.status < 300:
                    streamed = answer.content_type == "text/event-stream"
                    if streamed or (sent.stream and answer.content_type != "application/json"):
                        return await relay.stream(answer, request)
                    return await relay.whole(answer)
                body, _ = await read_body(answer)
            pause = waiting.pause(answer.status, answer.headers, body, waited)
            if pause and waited + pause <= grant.patience:
                if not waited:
                    await relay.waits(answer, body)
                waited += pause
                await asyncio.sleep(pause)
            elif answer.status == 400 and sent.thinking and _STALE_THINKING.search(body[:4096]):
                # Redaction changed since that thinking was signed, as after a restart with a new secret.
                history.stale_thinking |= sent.thinking
            else:
                return await relay.failed(answer, body)

    async def _admit(self, request: web.BaseRequest) -> Grant:
        if "origin" in request.headers:
            raise Refusal(403, "The proxy does not serve browsers.")
        if "upgrade" in request.headers:
            raise Refusal(400, "The proxy cannot check a WebSocket. Use server-sent events.")
        token = routes.read_token(request)
        grant = await self._resolve(token) if token else None
        if grant is None:
            raise Refusal(401, "The factory does not know this token.")
        return grant

    def _recall(self, account: str) -> History:
        history = self._histories.pop(account, None) or History(self._redactor.generation)
        self._histories[account] = history
        if len(self._histories) > _ACCOUNTS:
            del self._histories[next(iter(self._histories))]
        return history


async def _read(request: web.BaseRequest) -> bytes:
    chunks: list[bytes] = []
    size = 0
    while max(size, request.content_length or 0) <= MAX_BODY:
        if not (chunk := await request.content.readany()):
            return b"".join(chunks)
        chunks.append(chunk)
        size += len(chunk)
    raise Refusal(413, TOO_LARGE)
