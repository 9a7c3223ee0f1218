"""One whole run on the real engine, pi, sidecar and proxy, and all that was seen of it."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from factory.api.client import Client
from factory.api.notices import Notice
from factory.api.requests import Say, StartRun
from factory.engine.life import live
from factory.errors import FactoryError
from factory.git.command import git_sync
from factory.proxy import outbound
from factory.proxy.grant import Grant
from factory.record.presence import claim
from factory.record.reader import Reader
from factory.redaction.project import forget_redactors
from factory.scripted.model import ScriptedModel
from factory.settings.project import change_settings
from factory.x1.planting import APIS, MODEL, Planting
from factory.x1.script import PATIENCE, TASKS, TOUR_OVER, Halt, Script

_RETRY_SECONDS = 0.3  # for a worker to try a proxy that is down


class Offered(NamedTuple):
    """A request as an agent gave it to the proxy."""

    grant: Grant
    body: bytes


class Trial:
    def __init__(self, planting: Planting, scratch: Path, model: ScriptedModel, say: Callable[[str], None]) -> None:
        self.planting, self.model, self.log, self._say = planting, model, scratch / "engine.log", say
        model.script = self._script = Script(planting)
        self.project = planting.make_project(scratch / "project", model)
        self.start = git_sync(self.project.root, "rev-parse", "HEAD").strip()
        self.client = Client(self.project)
        self.offered: list[Offered] = []
        self.notices: list[Notice] = []
        self.sent_while_down = 0

    async def run(self) -> None:
        """The engine lives in this process, which is how the requests are overheard before they are redacted."""

        def overhear(raw: bytes, encoding: str, model: str, grant: Grant, *rest: Any) -> outbound.Outbound:
            self.offered.append(Offered(grant, raw))
            return outbound.prepare(raw, encoding, model, grant, *rest)

        claim(self.project)
        with patch("factory.proxy.server.prepare", overhear):
            for steps in (self._begin, self._resume):
                forget_redactors()  # as a new process would
                engine = asyncio.create_task(live(self.project))
                driving = asyncio.create_task(asyncio.to_thread(self._drive, steps))
                await engine
                await driving

    def _drive(self, steps: Callable[[], None]) -> None:
        try:
            self.client.post("/engine/refresh")
            threading.Thread(target=self._listen, daemon=True).start()
            steps()
        finally:
            with suppress(FactoryError):
                self.client.post("/engine/stop")

    def _listen(self) -> None:
        with suppress(FactoryError, OSError):
            for notice in self.client.notices(start=False, screen=False):
                self.notices.append(notice)

    def _begin(self) -> None:
        self._say("the CEO plans, and a worker starts for each wire format")
        self.client.post("/runs", StartRun(goal=self.planting.text("goal"), approve=True))
        self._await_workers(self._script.at_start)
        logging.error("A fault that quotes secrets", exc_info=ValueError(self.planting.text("log")))
        for api in APIS[1:]:
            change_settings(self.project, {"roles.ceo": {"provider": api, "model": MODEL}})
            message = self.client.post("/messages", Say(to="ceo", text=self.planting.text("goal")))
            self.client.post(f"/messages/{message['id']}/wait")
        self._tell_workers("correction")

        self._say("the workers read secrets while the proxy is down, then fail a check")
        socket, before = self.project.proxy_socket, len(self.model.requests)
        away = socket.rename(socket.with_name("away"))
        self._script.at_start.lifted.set()
        self._await(lambda: sum(TOUR_OVER in text for text in self.read_conversations()) >= len(APIS))
        time.sleep(_RETRY_SECONDS)
        self.sent_while_down = sum(request.tools.count("bash") for request in self.model.requests[before:])
        away.rename(socket)
        self._await_workers(self._script.after_check)

    def _resume(self) -> None:
        self._say("the engine restarts, and the workers resume and merge")
        self._tell_workers("resume")
        self._script.after_check.lifted.set()
        self.client.post("/runs/R1/resume")
        self._await(lambda: self.client.read(Reader.run).ended is not None)
        self.client.post("/runs/R1/wait")

    def read_conversations(self) -> list[str]:
        return [file.read_text(errors="replace") for file in self.project.conversations.glob("R1/*/*.jsonl")]

    def _tell_workers(self, way: str) -> None:
        for task in TASKS.values():
            self.client.post("/messages", Say(to=task, text=self.planting.text(way)))

    def _await_workers(self, halt: Halt) -> None:
        self._await(lambda: len(halt.reached) == len(APIS))

    def _await(self, holds: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not holds():
            decisions = self.client.read(Reader.open_decisions)
            blocks = self.client.read(lambda record: record.events("kind = 'task.blocked'"))
            if obstacles := [item.text for item in decisions] + [item.text for item in blocks]:
                raise FactoryError(obstacles[0][:500])
            if time.monotonic() > deadline:
                raise FactoryError(f"its run did not move for {PATIENCE:g} seconds.")
            time.sleep(0.05)
