"""Drives a panel over a real record, with the engine and the multiplexer stood in for.

`python -m tests.panels.driving NAME FOLDER` shows a panel that way in the terminal; a seeded record stays as it is.
"""

import asyncio
import importlib
import os
import queue
import re
import sys
import time
from pathlib import Path

import msgspec

from factory.api.client import Client
from factory.api.notices import Changed, Live
from factory.paths import Project

PATIENCE = 120


class StandInClient(Client):
    """Reads are real. `posts` holds each (path, body as a dict). `replies[path]` is a value, error or function."""

    def __init__(self, project):
        super().__init__(project)
        self.posts, self.replies, self.connections = [], {}, []
        self._notices = queue.Queue()

    def post(self, path, body=None, shape=None):
        self.posts.append((path, msgspec.to_builtins(body)))
        reply = self.replies.get(path)
        if isinstance(reply, Exception):
            raise reply
        return reply(body) if callable(reply) else reply

    def push(self, notice):
        """None ends the connection, as when the engine goes."""
        self._notices.put(notice)

    def notices(self, start=True, screen=True):
        self.connections.append(start)
        yield Changed()
        yield from iter(self._notices.get, None)


class Driver:
    def __init__(self, app, pilot, steered, test_file):
        self.app, self.pilot, self.client, self.steered = app, pilot, app.client, steered
        self._snapshots = test_file.parent / "snapshots"

    @property
    def posts(self):
        return self.client.posts

    @property
    def text(self):
        """The screen, toasts apart."""
        return "\n".join(strip.text.rstrip() for strip in self.app.screen._compositor.render_strips())

    @property
    def toasts(self):
        return [toast.message for toast in self.app._notifications]

    async def settle(self):
        """Until nothing is being read, posted or drawn."""
        quiet = 0
        while quiet < 3:  # a message may set off another, which starts a job
            await self.pilot._wait_for_screen()
            busy = self.app.jobs or any(node.message_queue_size for node in self.app.walk_children(with_self=True))
            quiet = 0 if busy else quiet + 1
            await self.until(lambda: not self.app.jobs)
        await self.pilot.pause(0)

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert not self.app.faults, self.app.faults[0]
            assert time.monotonic() < deadline, f"It never happened. Toasts: {self.toasts}\n{self.text}"
            await asyncio.sleep(0.01)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def press(self, *keys):
        for key in keys:
            self.send(key)
            await self.settle()

    async def type(self, text):
        """All at once, as a fast typist would."""
        self.send(*text)
        await self.settle()

    def send(self, *keys):
        from textual import events
        from textual import keys as names

        for key in keys:
            character = key if len(key) == 1 else {"space": " "}.get(key)
            self.app.post_message(events.Key(names._character_to_key(key) if len(key) == 1 else key, character))

    async def paste(self, text):
        from textual import events

        self.app.post_message(events.Paste(text))
        await self.settle()

    async def click(self, text, times=1):
        """On the first place where the screen shows `text`."""
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if text in line)
        await self.pilot.click(offset=(line.index(text), y), times=times)
        await self.settle()

    async def matches(self, name):
        """Compares the screen with snapshots/NAME.txt beside the test. UPDATE_SNAPSHOTS=1 writes it anew."""

        def steady():
            return re.sub(r"\b\d\d:\d\d\b", "00:00", re.sub(r"\b[0-9a-f]{7}\b", "abcdef0", self.text)) + "\n"

        await self.settle()
        file = self._snapshots / f"{name}.txt"
        if os.environ.get("UPDATE_SNAPSHOTS"):
            await self.pilot.pause(0.3)
            file.parent.mkdir(exist_ok=True)
            file.write_text(steady(), encoding="utf-8")
        expected, deadline = file.read_text(encoding="utf-8"), time.monotonic() + 10
        while steady() != expected and time.monotonic() < deadline:
            await asyncio.sleep(0.02)
        assert steady() == expected


if __name__ == "__main__":
    client = StandInClient(Project(Path(sys.argv[2])))
    client.push(Live(doing={"R1/T5": "editing totals.py"}, slots=("R1/T5", "R1/T6", None)))
    importlib.import_module(f"panels.{sys.argv[1]}.panel").App(client.project, client).run()
