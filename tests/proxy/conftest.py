import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

import aiohttp
import pytest
from aiohttp import web

from factory.model.usage import Price
from factory.proxy.grant import Grant
from factory.proxy.server import Proxy
from factory.redaction.canaries import make_registered
from factory.redaction.redactor import Redactor
from factory.scripted.model import Reply, ScriptedModel

PATHS = {
    "openai-completions": "/chat/completions",
    "openai-responses": "/responses",
    "anthropic-messages": "/v1/messages?beta=true",
}


class Rig:
    """A proxy in front of a scripted model. A caller's token is `token-` and the name of a format."""

    seed = 2

    def __init__(self, stack, folder):
        self.stack = stack
        self.socket = folder / "proxy" / "proxy.sock"
        self.registered = make_registered(self.seed)
        self.key = self.registered[0].secret
        self.model = stack.enter_context(ScriptedModel(lambda _: Reply("Fine.", input_tokens=1000, output_tokens=100)))
        self.client = aiohttp.ClientSession()
        self.grant = {}
        self.exchanges = []

    async def start(self):
        self.redactor = Redactor(b"key", {canary.secret: canary.name for canary in self.registered})
        self.proxy = Proxy(self.redactor, lambda token: self.resolve(token), lambda _, e: self.exchanges.append(e))
        await self.proxy.start(self.socket)

    async def resolve(self, token):
        api = token.removeprefix("token-")
        if api == token:
            return None
        usual = {"base_url": self.model.base_url(api), "provider": "local", "prices": {"m": Price(3, 15, 0.3)}}
        return Grant(**{"account": "T1", "api": api, "key": self.key} | usual | self.grant)

    async def upstream(self, handle):
        """Put a handler of the test's own in the provider's place."""
        runner = web.ServerRunner(web.Server(handle, handler_cancellation=True), shutdown_timeout=0.1)
        await runner.setup()
        self.stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.grant["base_url"] = f"http://127.0.0.1:{runner.addresses[0][1]}"

    def post(self, api, body=None, stream=False, path=None, headers=None, data=None):
        if api in PATHS:
            body = {"model": "m", "stream": stream} | (body or {})
        google = "/models/m:streamGenerateContent?alt=sse" if stream else "/models/m:generateContent"
        return self.client.post(
            self.proxy.url + (path or PATHS.get(api, google)),
            headers={"authorization": f"Bearer token-{api}"} | (headers or {}),
            allow_redirects=False,
            **({"json": body or {}} if data is None else {"data": data}),
        )

    async def send(self, *arguments, **options):
        async with self.post(*arguments, **options) as response:
            return response.status, await response.text()


@pytest.fixture
async def rig():
    async with AsyncExitStack() as stack:
        # Not tmp_path, which is too long for a socket.
        rig = Rig(stack, Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))))
        await rig.start()
        yield rig
        await rig.client.close()
        await rig.proxy.close()
