import asyncio
import socket

import aiohttp
import pytest

from factory.api import limits
from factory.api.gateway import Gateway
from factory.errors import BadInput, FactoryError
from factory.integrations.callbacks import check_url

TOKEN = {"Authorization": "Bearer made-up"}


class NoEngine:
    async def request(self, *_):
        raise FactoryError("not here")


async def test_idle_strangers_make_room_and_the_holder_of_the_token_has_a_rate_of_its_own(monkeypatch):
    monkeypatch.setattr(limits, "BURST", 3)
    monkeypatch.setattr(limits, "PER_SECOND", 0)
    monkeypatch.setattr(limits.resource, "getrlimit", lambda _: (12, 12))
    port = socket.create_server(("127.0.0.1", 0))
    host, number = port.getsockname()
    async with Gateway(NoEngine(), "made-up").listening(port), aiohttp.ClientSession(headers=TOKEN) as session:
        idle = [await asyncio.open_connection(host, number) for _ in range(8)]
        replies = [await session.get(f"http://{host}:{number}/runs") for _ in range(4)]
        assert [reply.status for reply in replies] == [503, 503, 503, 429]
        assert replies[-1].headers["Retry-After"]
        assert await idle[0][0].read() == b""
        for _, writer in idle:
            writer.close()


@pytest.mark.parametrize("url", ["ftp://a.invalid", "http://", "http://a.invalid:99999", "http://a.invalid/\r\nX: y"])
def test_a_callback_address_must_be_plain_http(url):
    with pytest.raises(BadInput, match="callback_url"):
        check_url(url)
