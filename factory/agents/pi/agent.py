"""The engine's end of the line to one pi's bridge."""

import asyncio
import contextlib
import json
import logging
import os
from collections.abc import Awaitable, Callable

import msgspec

from factory.agents.pi.events import Busy, Event, Exited, Settled, Typed
from factory.agents.pi.places import Places

LONGEST_LINE = 32 * 2**20
RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class _Line(msgspec.Struct):
    event: Event
    number: int = 0  # 0 is never replayed, and needs no acknowledgement


class _Hello(msgspec.Struct):
    busy: bool
    last_settled: int
    waiting: list[_Line]


class Agent:
    """One running pi. No method blocks, and none fails once pi has gone: `Exited` says that."""

    def __init__(self, places: Places, on_event: Callable[[Event], None], adopted: bool) -> None:
        self.adopted = adopted
        self.busy = False  # a `Settled` is still to come
        self._places = places
        self._on_event = on_event
        self._handled = 0
        self._muted = False
        self._waiting: list[_Line] = []
        self._server: asyncio.Server | None = None
        self._reader: asyncio.StreamReader | None = None
        self._writer: asyncio.StreamWriter | None = None
        self._listener: asyncio.Task[None] | None = None
        self.greeted = asyncio.Event()

    def send(self, message_id: str, text: str, quiet: bool = False) -> None:
        """Steers the run, or starts one unless it is `quiet`. An id that this pi has had before is ignored."""
        self._write(type="send", id=message_id, text=text, quiet=quiet)

    def answer(self, question: str, text: str) -> None:
        """Ignored if the question was answered in the pane first."""
        self.reply(question, text)

    def reply(self, call: str, text: str, error: bool = False) -> None:
        self._write(type="reply", id=call, text=text, error=error)

    def interrupt(self) -> None:
        self._write(type="interrupt")

    # The rest is for the host.

    async def listen(self) -> None:
        # Kept on disk because an acknowledgement can die with the engine that sent it.
        with contextlib.suppress(FileNotFoundError):
            self._handled = int.from_bytes(self._places.handled.read_bytes())
        self._server = await asyncio.start_unix_server(self._greet, self._places.socket, limit=LONGEST_LINE)

    def relay_events(self, clear_up: Callable[[], Awaitable[Exited]]) -> None:
        if not self._muted:  # or our own hang-up would be taken for pi's death
            self._listener = asyncio.create_task(self._relay(clear_up))

    def mute(self) -> None:
        self._muted = True
        if self._listener:
            self._listener.cancel()

    async def ask_to_quit(self, seconds: float) -> None:
        self.mute()
        self._write(type="quit")
        if self._listener:
            await asyncio.wait([self._listener])
        if self._reader:
            with contextlib.suppress(TimeoutError, ConnectionError):
                await asyncio.wait_for(self._reader.read(), seconds)

    def hang_up(self) -> None:
        self.mute()
        if self._server:
            self._server.close()
        if self._writer:
            self._writer.close()

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            hello = msgspec.json.decode(await reader.readline(), type=_Hello)
        except (ValueError, ConnectionError):
            hello = None
        if not hello or self._writer or not (self._server and self._server.is_serving()):
            writer.close()
            return
        # pi's commands can see the socket too, so only one caller is ever let in.
        self._server.close()
        self._reader, self._writer = reader, writer
        self.busy = hello.busy or hello.last_settled > self._handled
        self._waiting = [line for line in hello.waiting if line.number <= self._handled]  # the others are replayed
        self.greeted.set()

    async def _relay(self, clear_up: Callable[[], Awaitable[Exited]]) -> None:
        for waiting in self._waiting:
            await self._deliver(waiting.event)
        while line := await self._read():
            if not line.number or line.number > self._handled:
                await self._deliver(line.event)
            if line.number:
                self._acknowledge(line.number)
        if self._writer:
            self._writer.close()
        exited = await clear_up()
        self.busy = False
        await self._deliver(exited)

    async def _read(self) -> _Line | None:
        assert self._reader
        while True:
            try:
                text = await self._reader.readline()
                return msgspec.json.decode(text, type=_Line) if text.endswith(b"\n") else None
            except ConnectionError:
                return None
            except ValueError:
                log.warning("Skipped a line from pi that is malformed or longer than %d bytes", LONGEST_LINE)

    async def _deliver(self, event: Event) -> None:
        if isinstance(event, Busy | Typed | Settled):  # what is typed starts a run, a moment later
            self.busy = not isinstance(event, Settled)
        while True:
            if self._muted:  # from inside `on_event`: let the cancellation land before the next line in hand
                await asyncio.sleep(0)
            try:
                return self._on_event(event)
            except Exception:
                # Say, a full disk. Going on without this event would lose it.
                log.exception("Could not take %s from pi; trying again", type(event).__name__)
                await asyncio.sleep(RETRY_SECONDS)

    def _acknowledge(self, number: int) -> None:
        self._handled = max(self._handled, number)
        # Overwritten in place: cutting it short first would leave a moment in which all is forgotten.
        flags = os.O_WRONLY | os.O_CREAT
        with contextlib.suppress(OSError), os.fdopen(os.open(self._places.handled, flags, 0o600), "wb") as file:
            file.write(self._handled.to_bytes(8))
        self._write(type="ack", number=number)

    def _write(self, **command: object) -> None:
        if self._writer and not self._writer.is_closing():
            self._writer.write(json.dumps(command).encode() + b"\n")
