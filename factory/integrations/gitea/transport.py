"""Requests to Gitea's API: the token, pages, and failures put in the person's words."""

from collections.abc import AsyncIterator, Container
from itertools import count
from typing import Any

import httpx

from factory.integrations.gitea.values import MOVED, ForgeDown, ForgeRefused

Json = dict[str, Any]

PAGE_SIZE = 50
MAX_PAGES = 400
_SCOPES = (
    "The token needs the scopes write:repository and write:issue. "
    "Creating a repository needs write:user too, and in an organisation write:organization as well."
)


class Transport:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/")
        token = token.strip()
        if not token or not token.isascii() or not token.isprintable():
            raise ForgeRefused(f"The token for Gitea at {self.url} is empty, or holds characters that no token has.")
        self._http = httpx.AsyncClient(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"token {token}"},
            timeout=httpx.Timeout(60, connect=10),
        )

    async def close(self) -> None:
        await self._http.aclose()

    async def send(
        self, method: str, path: str, body: Json | None = None, *, allow: Container[int] = (), **query: str | int
    ) -> httpx.Response:
        """The reply, if it is a success or its status is allowed."""
        try:
            reply = await self._http.request(method, path, json=body, params=query)
        except httpx.HTTPError as error:
            raise ForgeDown(f"Gitea at {self.url} cannot be reached: {str(error) or type(error).__name__}") from None
        if reply.is_success or reply.status_code in allow:
            return reply
        raise self.explain(reply)

    async def read(self, method: str, path: str, body: Json | None = None, **query: str | int) -> Any:
        return self.decode(await self.send(method, path, body, allow=(), **query))

    async def pages(self, path: str, **query: str | int) -> AsyncIterator[Json]:
        # Until a page is empty: the server may cap its size in silence, and some lists give no total.
        for page in count(1):
            if page > MAX_PAGES:
                raise ForgeRefused(f"Gitea's list {path} is longer than the limit of {MAX_PAGES} pages.")
            items = await self.read("GET", path, None, page=page, limit=PAGE_SIZE, **query)
            if not items:
                return
            for item in items:
                yield item

    def decode(self, reply: httpx.Response) -> Any:
        try:
            return reply.json()
        except ValueError:
            raise ForgeDown(f"{self.url} did not answer as Gitea does. Check the forge's url.") from None

    def explain(self, reply: httpx.Response) -> ForgeDown | ForgeRefused:
        status, said = reply.status_code, read_message(reply)
        if reply.is_server_error or status == 429:
            return ForgeDown(f"Gitea at {self.url} is failing ({status}): {said}")
        if reply.is_redirect:
            return ForgeRefused(f"Gitea at {self.url} redirects to {reply.headers.get('location')}. {MOVED}")
        advice = {
            401: "It does not accept the token.",
            403: _SCOPES if "scope" in said else "",
            404: "It does not exist, or the token may not see it.",
        }.get(status, "")
        request = f"{reply.request.method} {reply.request.url.path}"
        return ForgeRefused(f"Gitea at {self.url} refused {request} ({status}): {said.rstrip('.')}. {advice}".strip())


def read_message(reply: httpx.Response) -> str:
    try:
        message = str(reply.json()["message"])
    except (ValueError, KeyError, TypeError):
        message = ""
    return " ".join(message.split())[:300] or reply.reason_phrase
