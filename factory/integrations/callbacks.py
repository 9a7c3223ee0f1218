"""Posts a run's outcome to the address that its caller gave."""

import ipaddress
import socket
from enum import Enum

import aiohttp
import msgspec
from aiohttp.abc import ResolveResult
from msgspec import Struct
from yarl import URL

from factory.errors import BadInput
from factory.redaction.redactor import Redactor
from factory.views.outcome import Outcome

OUTBOX = "callback"  # the kind of fact, by run. It goes once the end of the run has been told
RETRY_SECONDS = (1, 2, 4, 8, 15, 30, 60, 120, 300, 600)
_TIMEOUT_SECONDS = 20
_NOT_YET = (408, 409, 425, 429)  # n8n answers 409 until its workflow has reached the Wait node


class Callback(Struct, frozen=True):
    stop: tuple[int, ...] = ()  # which stop of the run this is about: its event, then its open decisions
    attempts: int = 0
    due: float | None = None  # None once it is delivered or given up


class Result(Enum):
    DELIVERED = "delivered"
    AGAIN = "again"
    REFUSED = "refused"


def check_url(url: str) -> None:
    """The error never repeats the address, which often holds a secret."""
    try:
        parsed = URL(url)
        sound = parsed.scheme in ("http", "https") and parsed.host and parsed.port
    except ValueError:
        sound = False
    if not (sound and url.isascii() and url.isprintable()) or " " in url:
        raise BadInput("callback_url must be an http:// or https:// address, in ASCII and without spaces.")
    if not may_call(parsed.host or ""):
        raise BadInput("callback_url must not be a link-local, multicast or wildcard address.")


def may_call(host: str) -> bool:
    """Loopback and the LAN are where n8n lives. Link-local is where a cloud machine keeps its credentials."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return not host.replace(".", "").isdigit()  # a name is judged by what it resolves to
    address = getattr(address, "ipv4_mapped", None) or address
    return not (address.is_link_local or address.is_multicast or address.is_unspecified)


class _Resolver(aiohttp.ThreadedResolver):
    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if found := [one for one in await super().resolve(host, port, family) if may_call(one["host"])]:
            return found
        raise OSError("no address that may be called")


def encode(outcome: Outcome, redactor: Redactor) -> bytes:
    """Redacted once more, for secrets that became known after it was stored."""
    return msgspec.json.encode(redactor.value(outcome))


async def post(url: str, body: bytes, key: str) -> tuple[Result, str]:
    """One attempt, and how it went in words that hold nothing of the address or the reply."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": key, "User-Agent": "factory"}
    try:
        check_url(url)
        async with (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(resolver=_Resolver()), timeout=aiohttp.ClientTimeout(_TIMEOUT_SECONDS)
            ) as session,
            # As given, byte for byte, since a signature may cover it.
            session.post(URL(url, encoded=True), data=body, headers=headers, allow_redirects=False) as response,
        ):
            status = response.status
    except (BadInput, ValueError):
        return Result.REFUSED, "its address is not valid"
    except TimeoutError:
        return Result.AGAIN, f"it gave no answer within {_TIMEOUT_SECONDS} seconds"
    except aiohttp.ClientSSLError:
        return Result.AGAIN, "no trusted TLS connection could be made"
    except (aiohttp.ClientError, OSError):
        return Result.AGAIN, "it could not be reached"
    if status < 300:
        return Result.DELIVERED, f"it answered {status}"
    if status >= 500 or status in _NOT_YET:
        return Result.AGAIN, f"it answered {status}"
    return Result.REFUSED, f"it answered {status}" + ", and redirects are not followed" * (status < 400)
