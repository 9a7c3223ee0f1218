"""Sends alerts through Apprise. `send` is the one way out, for any feature that has something to say.

Apprise runs in a process of its own, which keeps its weight out of the engine, can be ended when a service hangs, and
has nowhere to log a URL.
"""

import asyncio
import os
import re
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from factory.settings.config import load_config

if TYPE_CHECKING:
    from factory.redaction.redactor import Redactor

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Chat services act on these even in plain text: @everyone, <!channel>, <https://a|b> and [a](b).
_ACTIVE = re.compile(r"@(?=everyone|here)|(?<!\w)@(?=\w)|<(?=[!@#]|\w+:)|\](?=\()")


class Alert(Struct, frozen=True):
    title: str
    body: str
    tone: Literal["info", "success", "warning", "failure"] = "info"


class Delivery(Struct, frozen=True):
    service: str  # such as "1 (ntfy)": its place in the config and its scheme, never its URL
    sent: bool
    detail: str
    lasting: bool = False  # another try cannot help


class Receipt(Struct, frozen=True):
    """An open file, and what to write at its start once the alert is sent, even if the engine has died by then."""

    descriptor: int
    text: str


class Order(Struct, frozen=True):
    service: str
    url: str
    alert: Alert
    receipt: Receipt | None


def name_service(url: str, urls: Sequence[str]) -> str:
    return f"{urls.index(url) + 1} ({url.partition('://')[0][:20].lower()})"


def as_text(text: str) -> str:
    """With a zero-width space inside anything that would mention somebody or disguise a link."""
    return _ACTIVE.sub("\\g<0>\u200b", _UNPRINTABLE.sub("", text))


async def send(
    redactor: "Redactor", alert: Alert, urls: Sequence[str] | None = None, receipt: Receipt | None = None
) -> list[Delivery]:
    """One attempt at each URL, by default all of the user's. The text is redacted here. A failure is a result."""
    configured = load_config().alerts.urls
    if not (urls := list(dict.fromkeys(configured if urls is None else urls))):
        return []
    title, body = await asyncio.to_thread(
        lambda: [as_text(redactor.text(_UNPRINTABLE.sub("", text))) for text in (alert.title, alert.body)]
    )
    safe = Alert(" ".join(title.split()), body, alert.tone)
    orders = [Order(name_service(url, [*configured, *urls]), url, safe, receipt) for url in urls]
    return await asyncio.gather(*map(_hand_over, orders))


async def _hand_over(order: Order) -> Delivery:
    with suppress(OSError, msgspec.DecodeError):
        courier = await asyncio.to_thread(_start_courier, order)
        reader, loop = asyncio.StreamReader(), asyncio.get_running_loop()
        pipe, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), courier)
        try:
            return msgspec.json.decode(await reader.read(), type=Delivery)
        finally:
            pipe.close()
    return Delivery(order.service, False, "It gave no answer in time.")


def _start_courier(order: Order) -> IO[bytes]:
    """Gives its output. asyncio would kill it when the engine leaves, perhaps between the sending and the receipt."""
    courier = subprocess.Popen(
        [sys.executable, "-P", "-m", "factory.integrations.alert_courier"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        cwd=os.sep,
        pass_fds=[order.receipt.descriptor] if order.receipt else [],
    )
    threading.Thread(target=courier.wait, daemon=True).start()
    assert courier.stdin and courier.stdout
    with courier.stdin:
        courier.stdin.write(msgspec.json.encode(order))
    return courier.stdout
