import asyncio
import gzip

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from factory.agents import web_page
from factory.agents.web_page import is_public, read_web_page
from factory.errors import BadInput, FactoryError

ARTICLE = f"""<html><head><title>Café\n notes</title><script>var hidden = 1</script></head><body>
<nav><a href="/">Site menu</a></nav><article><h1>Brewing</h1>
<p>{"Crème needs time, and the water must be hot. " * 20}</p><p>Read <a href="/more">the second part</a> next.</p>
</article></body></html>"""


@pytest.fixture
async def site():
    seen = []

    async def serve(request):
        seen.append(request.path)
        match request.path:
            case "/to":
                return web.Response(status=302, headers={"Location": request.query["url"]})
            case "/loop":
                raise web.HTTPFound("/loop")
            case "/article":
                return web.Response(body=ARTICLE.encode("latin-1"), content_type="text/html", charset="latin-1")
            case "/long":
                return web.Response(text="a" * web_page.MAX_CHARACTERS + "the end")
            case "/huge":
                body = gzip.compress(b"a" * (web_page.MAX_BYTES + 1), 1)
                return web.Response(body=body, content_type="text/plain", headers={"Content-Encoding": "gzip"})
            case "/image":
                return web.Response(body=b"\x89PNG", content_type="image/png")
            case "/slow":
                await asyncio.Event().wait()
        raise web.HTTPNotFound

    app = web.Application()
    app.router.add_get("/{path:.*}", serve)
    async with TestServer(app, host="127.0.0.1") as server:
        server.seen, server.base = seen, f"http://127.0.0.1:{server.port}"
        server.read = lambda path, start=0: read_web_page(server.base + path, start, allow_hosts=["127.0.0.1"])
        yield server


async def test_a_page_gives_its_title_final_url_and_text_without_the_clutter(site):
    text = await site.read("/to?url=/article")
    assert text.startswith(f"Title: Café notes\nURL: {site.base}/article\n\n")
    assert "Crème needs time" in text and "[the second part](/more)" in text
    assert "hidden" not in text and "Site menu" not in text


async def test_a_long_page_is_read_in_parts(site):
    assert (await site.read("/long")).endswith("Continue with start=40000.]")
    assert (await site.read("/long", 40_000)).endswith("\n\nthe end")


async def test_our_own_server_is_refused_by_address_by_name_and_after_a_redirect(site):
    by_name = f"http://localhost:{site.port}/article"
    for url in (f"{site.base}/article", by_name):
        with pytest.raises(BadInput, match="not a public address"):
            await read_web_page(url)
    with pytest.raises(BadInput, match="not a public address"):
        await site.read(f"/to?url={by_name}")
    assert site.seen == ["/to"]


def test_only_public_addresses_count_as_public():
    inside = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.13 169.254.1.1 100.64.0.1 224.0.0.1 ::1 :: fe80::1%lo"
    inside += " fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 2002:c0a8:101:: 64:ff9b::10.0.0.1"
    assert [address for address in inside.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"]))


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/missing", "answered 404"),
        ("/loop", "redirects more than 10 times"),
        ("/huge", "larger than 10 MB"),
        ("/image", "image/png, not a page of text"),
        ("/to?url=file:///nothing-here", "not an http or https URL"),
        ("/to?url=http://[", "Could not read"),
    ],
)
async def test_a_page_that_cannot_be_read_names_the_cause(site, path, cause):
    with pytest.raises(FactoryError, match=cause):
        await site.read(path)


async def test_a_silent_server_is_given_up_on(site, monkeypatch):
    monkeypatch.setattr(web_page, "SECONDS", 0.05)
    with pytest.raises(FactoryError, match="took more than"):
        await site.read("/slow")
