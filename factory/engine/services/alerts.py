"""Tells each alert service what is new in the audit log, once.

Each has a file in .factory/alerts/ with the id of the last event that it was told of. The process that sends an alert
holds the file's lock and writes the new id itself, so an engine that dies meanwhile neither loses nor repeats it.
"""

import asyncio
import hmac
import os
from contextlib import suppress
from pathlib import Path

from factory.engine.core import Engine
from factory.engine.senders import Senders
from factory.errors import FactoryError
from factory.integrations.alerts import Receipt, send
from factory.model.event import Event
from factory.paths import write_atomically
from factory.record.presence import try_lock
from factory.redaction.redactor import load_key
from factory.reports.alerts import KINDS, news
from factory.settings.config import load_config

GATHER_SECONDS = 3.0
RETRY_SECONDS = (5, 30, 120, 600)


async def serve(engine: Engine) -> None:
    alerts = _Alerts(engine)
    with alerts.senders.serving():
        alerts.look(engine.record.last_event())
        engine.on_events.append(alerts.hear)
        await asyncio.Event().wait()


class _Alerts:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._folder = engine.project.folder / "alerts"
        self._urls: dict[str, str] = {}  # by the name of its file
        self.senders = Senders(engine, "an alert is owed")

    def hear(self, events: list[Event]) -> None:
        if any(event.kind in KINDS for event in events):
            self.look(events[0].id - 1)

    def look(self, start: int) -> None:
        """A service that is new hears of what follows the event `start`, and not of the whole past."""
        with suppress(FactoryError, OSError):  # whoever next needs a broken config reports it, and the alerts wait
            urls = load_config().alerts.urls
            self._urls = {hmac.new(load_key(), url.encode(), "sha256").hexdigest()[:20]: url for url in urls}
            for file in self._folder.glob("[0-9a-f]" * 20):
                if file.name not in self._urls:
                    file.unlink()
            for name in self._urls:
                if not (file := self._folder / name).exists() or _told(file) > start:
                    write_atomically(file, _mark(start), 0o600)
                if _told(file) < self._engine.record.last_event():
                    self.senders.start(name, self._tell)

    async def _tell(self, name: str) -> None:
        await self.senders.rest(GATHER_SECONDS)
        with suppress(FactoryError, FileNotFoundError), (self._folder / name).open("r+b", buffering=0) as file:
            while not try_lock(file.fileno()):  # the last engine's courier is still out
                await asyncio.sleep(0.2)
            for pause in (*RETRY_SECONDS, None):
                if self._urls.get(name) not in load_config().alerts.urls:
                    return
                if await self._attempt(name, file.fileno(), last=pause is None):
                    return
                if not await self.senders.rest(pause or 0):
                    return

    async def _attempt(self, name: str, descriptor: int, last: bool) -> bool:
        """Whether the matter is closed. What has come up since an earlier attempt goes with this one."""
        engine, url, until = self._engine, self._urls[name], self._engine.record.last_event()
        if alert := await engine.read(news, _told(self._folder / name), until, engine.redactor.text):
            (delivery,) = await send(engine.redactor, alert, [url], Receipt(descriptor, _mark(until)))
            if not (delivery.sent or delivery.lasting or last):
                return False
            kind = "alert.sent" if delivery.sent else "alert.failed"
            engine.log(
                None, kind, f"to service {delivery.service}: {alert.title if delivery.sent else delivery.detail}"
            )
        os.pwrite(descriptor, _mark(until).encode(), 0)
        return True


def _mark(event: int) -> str:
    return f"{event:<20}"


def _told(file: Path) -> int:
    """A damaged mark counts as being past the end, which has it written anew."""
    text = file.read_bytes().strip()
    return int(text) if text.isdigit() else 2**62
