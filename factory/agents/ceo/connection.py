"""The sidecar's process, and requests to it over its Unix socket."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from factory import paths
from factory.errors import FactoryError
from factory.programs import install
from factory.record.presence import try_lock

if TYPE_CHECKING:
    import httpx

OnCall = Callable[[str, str, dict[str, Any]], Awaitable[str]]  # call id, tool, arguments
OnText = Callable[[str], None]

MAIN = Path(__file__).with_name("sidecar") / "main.ts"
STARTS = 3  # for one request
START_SECONDS = 120
LOCK_SECONDS = 15.0


class ProviderError(FactoryError):
    """The model's provider is down, or refused the request or the key."""


class Connection:
    """Starts the sidecar when a request needs it, and again when it has died."""

    def __init__(self, project: paths.Project) -> None:
        self.project = project
        self.folder = project.conversations / "ceo"
        self._process: asyncio.subprocess.Process | None = None
        self._client: httpx.AsyncClient | None = None
        self._changing = asyncio.Lock()
        self._closings = 0

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process and self._process.returncode is None else None

    async def request(
        self, path: str, body: dict[str, Any], on_call: OnCall | None = None, on_text: OnText | None = None
    ) -> Any:
        """Send `body`, serve the tool calls and text that come back, and return the result."""
        import httpx

        closings = self._closings
        results: dict[str, dict[str, Any]] = {}  # so that a call replayed by a restarted sidecar is not run again
        for _ in range(STARTS):
            client = await self.start()
            try:
                async with client.stream("POST", path, content=json.dumps(msgspec.to_builtins(body))) as response:
                    async for line in response.aiter_lines():
                        match json.loads(line):
                            case {"text": text} if on_text:
                                on_text(text)
                            case {"call": call, "tool": tool, "arguments": arguments} if on_call:
                                if call not in results:
                                    results[call] = await _run_tool(on_call, call, tool, arguments)
                                if client.is_closed:
                                    break
                                await client.post("/result", content=json.dumps(results[call]))
                            case {"error": error, "kind": "provider"}:
                                raise ProviderError(f"The CEO's provider failed: {error}")
                            case {"error": error}:
                                raise FactoryError(f"The CEO stopped: {error}")
                            case {"done": result}:
                                return result
            except httpx.TransportError:
                pass
            if closings != self._closings:
                raise FactoryError("The CEO was shut down before it had answered.")
            async with self._changing:
                if client is self._client:
                    await self._stop()
        raise FactoryError(f"The CEO's sidecar died {STARTS} times in a row. See {self.folder / 'sidecar.log'}.")

    async def tell(self, path: str) -> None:
        """Send a command to a running sidecar, and end one that does not carry it out."""
        import httpx

        if self._client and self.pid:
            try:
                await self._client.post(path, json={}, timeout=30)
            except httpx.TransportError:
                await self.close()

    async def close(self) -> None:
        """End the process. A turn under way fails, and goes on when it is asked again."""
        self._closings += 1
        async with self._changing:
            await self._stop()

    async def start(self) -> httpx.AsyncClient:
        import httpx

        async with self._changing:
            if self._client and self.pid:
                return self._client
            await self._stop()
            socket = self.project.runtime / "ceo.sock"
            try:
                await self._spawn(socket)
            except BaseException:
                await self._stop()
                raise
            # No TLS on a Unix socket, so no certificates need loading; no kept connection can go stale.
            limits = httpx.Limits(max_keepalive_connections=0)
            transport = httpx.AsyncHTTPTransport(uds=str(socket), verify=False, limits=limits)
            self._client = httpx.AsyncClient(transport=transport, base_url="http://ceo", timeout=None, trust_env=False)
            return self._client

    async def _spawn(self, socket: Path) -> None:
        node = await asyncio.to_thread(install.require, "node")
        packages = await asyncio.to_thread(install.require, "pi-durable")
        self.project.adopt()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        log = self.folder / "sidecar.log"
        # The log is also the lock. The sidecar inherits it, and so holds it for exactly as long as it lives.
        with os.fdopen(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as file:
            await _lock(file.fileno())
            if log.stat().st_size > 1_000_000:
                file.truncate(0)
            self._process = await asyncio.create_subprocess_exec(
                *(node, "--no-warnings", "--max-semi-space-size=2", MAIN),
                *(socket, self.folder / "conversation.db", packages),
                cwd=self.folder,
                env={"NODE_COMPILE_CACHE": str(paths.programs_dir() / "node-cache")},
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=file,
                start_new_session=True,  # Ctrl-C is for the engine
            )
        assert self._process.stdout
        with suppress(TimeoutError):
            if await asyncio.wait_for(self._process.stdout.readline(), START_SECONDS):
                return
        raise FactoryError(f"The CEO's sidecar did not start. See {log}, and run `factory doctor`.")

    async def _stop(self) -> None:
        process, client, self._process, self._client = self._process, self._client, None, None
        if process and process.stdin:
            process.stdin.close()
            try:
                await asyncio.wait_for(process.wait(), 5)
            except TimeoutError:
                process.kill()
                await process.wait()
        if client:
            await client.aclose()


async def _lock(descriptor: int) -> None:
    """pi-durable has no lock of its own. The sidecar of an engine that was just killed takes a moment to go."""
    with suppress(TimeoutError):
        async with asyncio.timeout(LOCK_SECONDS):
            while not try_lock(descriptor):
                await asyncio.sleep(0.05)
            return
    raise FactoryError("Another process holds this project's CEO conversation. Run `factory stop` and try again.")


async def _run_tool(on_call: OnCall, call: str, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"id": call, "output": await on_call(call, tool, arguments), "failed": False}
    except FactoryError as error:
        return {"id": call, "output": str(error), "failed": True}
