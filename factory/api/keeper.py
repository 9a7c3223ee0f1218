"""Keeps the engine alive for `factory serve`, and is the gateway's line to it."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

import aiohttp
import msgspec
from yarl import URL

from factory.api.client import Client
from factory.api.notices import Leaving
from factory.api.requests import Environment
from factory.api.tokens import API_TOKEN, WEBHOOK_SECRET
from factory.errors import FactoryError

_LEAVING = b"data: " + msgspec.json.encode(Leaving())
_LONGEST_PAUSE = 30.0


class Keeper:
    def __init__(self, client: Client, say: Callable[[str], None]) -> None:
        self._client, self._say = client, say
        self._starting = asyncio.Lock()
        # A connection for each request, so that none is ever sent down one to an engine that has died.
        line = aiohttp.UnixConnector(str(client.project.engine_socket), force_close=True, limit=0)
        self.session = aiohttp.ClientSession(connector=line, timeout=aiohttp.ClientTimeout())

    async def start_engine(self) -> None:
        """And tell its redactor of tokens that only this process was given."""
        given = {token.variable: token.given for token in (API_TOKEN, WEBHOOK_SECRET) if token.given}
        async with self._starting:
            await asyncio.to_thread(self._client.post, "/engine/environment", Environment(variables=given))

    async def request(self, method: str, url: URL, body: bytes, headers: Mapping[str, str]) -> aiohttp.ClientResponse:
        async def ask() -> aiohttp.ClientResponse:
            return await self.session.request(method, url, data=body or None, headers=headers, allow_redirects=False)

        with suppress(aiohttp.ClientConnectorError):  # nothing was sent, so it is safe to send again
            return await ask()
        self._check_project()
        await self.start_engine()
        return await ask()

    async def keep(self) -> None:
        """Only returns by raising, when the project has gone."""
        pause = 0.0
        while True:
            began = time.monotonic()
            if await self._watch():
                self._say("The engine was stopped. No routine fires until a request or a command starts it again.")
                # The engine that is leaving took its socket away before it said so.
                while not self._client.project.engine_socket.exists():
                    self._check_project()
                    await asyncio.sleep(0.5)
            else:
                pause = 0.1 if time.monotonic() - began > _LONGEST_PAUSE else min(pause * 2 + 0.1, _LONGEST_PAUSE)
                await asyncio.sleep(pause)
                self._check_project()
                self._say("The engine went away, and is started again.")
            try:
                await self.start_engine()
            except FactoryError as error:
                self._say(str(error))

    async def _watch(self) -> bool:
        """A watched engine stays. Returns when it goes, with whether it was told to."""
        tail = b""
        with suppress(aiohttp.ClientError):
            async with self.session.get("http://engine/events") as stream:
                async for chunk in stream.content.iter_any():
                    if _LEAVING in (tail := tail[-len(_LEAVING) :] + chunk):
                        return True
        return False

    def _check_project(self) -> None:
        if not self._client.project.database.exists():
            raise FactoryError(f"{self._client.project.root} was moved or deleted, so there is nothing to serve.")
