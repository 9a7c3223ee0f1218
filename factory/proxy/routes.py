"""Where a request may go, and with which headers. Whatever is not listed here stays behind."""

import ipaddress
import re
import urllib.request
from contextlib import suppress
from functools import lru_cache

from aiohttp import web
from yarl import URL

from factory.proxy.grant import Grant
from factory.proxy.refusal import Refusal
from factory.settings.well_known import WELL_KNOWN

_PATHS = {
    "openai-completions": r"(?:/v1)?/chat/completions",  # pi adds the version for Mistral
    "openai-responses": r"(?:/codex)?/responses",
    "anthropic-messages": r"/v1/messages",
    "google-generative-ai": r"/models/(?P<model>\w[\w.-]{0,127}):(?:streamG|g)enerateContent",
    "system-one": r"/decide",
}
_QUERIES = {("alt", "sse"), ("beta", "true")}
PASSED_HEADERS = (
    *("accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta", "originator", "x-app"),
    *("session_id", "session-id", "x-session-id", "x-session-affinity", "x-client-request-id"),  # for prompt caches
)


def read_token(request: web.BaseRequest) -> str:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    keys = (request.headers.get(name) for name in ("x-api-key", "x-goog-api-key", "api-key"))
    return next(filter(None, keys), bearer.strip() if scheme.lower() == "bearer" else "")


def route(request: web.BaseRequest, grant: Grant) -> tuple[URL, str]:
    """The provider's URL, and the model if the path names one."""
    match = re.fullmatch(_PATHS[grant.api], request.path, re.ASCII)
    if request.method != "POST" or not match:
        raise Refusal(404, f"The proxy has no such route for {grant.api}.")
    url = URL(grant.base_url)
    if grant.api != "system-one":
        path = "/chat/completions" if grant.api == "openai-completions" else request.path
        url = url.with_path(url.path.rstrip("/") + path, keep_query=True)
    query = [pair for pair in request.query.items() if pair in _QUERIES]
    return url.update_query(query), match.groupdict().get("model", "")


def authorise(grant: Grant) -> dict[str, str]:
    own = {name.lower(): value for name, value in grant.headers.items()}
    name = {"anthropic-messages": "x-api-key", "google-generative-ai": "x-goog-api-key"}.get(grant.api)
    key = grant.key.strip()
    if not key or "authorization" in own:
        return own
    return ({name: key} if name else {"authorization": f"Bearer {key}"}) | own


def goes_to(grant: Grant, provider: str) -> bool:
    """Whether it is for that well-known provider, under its own name or another."""
    return grant.provider == provider or URL(grant.base_url).host == URL(WELL_KNOWN[provider].base_url).host


def is_loopback(url: URL | str) -> bool:
    """By the address as written. A name that only resolves to this machine may not do so next time."""
    with suppress(ValueError):
        host = URL(url).host or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    return False


@lru_cache(maxsize=64)
def find_gateway(origin: URL) -> str | None:
    """The network's own proxy for that address. aiohttp's `trust_env` would also send ~/.netrc passwords."""
    host = origin.host or ""
    if is_loopback(origin):
        return None
    gateway = None if urllib.request.proxy_bypass(host) else urllib.request.getproxies().get(origin.scheme)
    return gateway if not gateway or "://" in gateway else f"http://{gateway}"
