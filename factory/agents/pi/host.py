"""Starts, adopts, shows and ends the project's pis."""

import asyncio
import contextlib
import re
import shutil
from collections import defaultdict
from collections.abc import Callable

import psutil

from factory.agents.pi.agent import Agent
from factory.agents.pi.command import write_command
from factory.agents.pi.events import Event, Exited
from factory.agents.pi.places import Places, digest, list_unclosed
from factory.agents.pi.processes import end_processes, find_process, is_running
from factory.agents.pi.spec import AgentSpec
from factory.agents.pi.tmux import Pane, Tmux
from factory.agents.pi.views import slot_text_file
from factory.errors import FactoryError
from factory.paths import Project, write_atomically

__all__ = ["Agent", "Agents"]

START_SECONDS = 120.0
ADOPT_SECONDS = 30.0
QUIT_SECONDS = 3.0


def _session(name: str) -> str:
    return f"agent-{digest(name)}"


class Agents:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._tmux = Tmux(project)
        self._open: dict[str, Agent] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._slots: dict[int, tuple[str | None, str]] = {}
        self._slots_lock = asyncio.Lock()
        self._server: int | None = None  # the tmux that the slots were last filled in

    async def open(self, spec: AgentSpec, on_event: Callable[[Event], None]) -> Agent:
        """Adopts the pi of that name, or starts one on its conversation. Events begin once this has returned."""
        async with self._locks[spec.name]:
            if earlier := self._open.pop(spec.name, None):
                earlier.hang_up()
            agent, pane = await self._adopt(spec.name, on_event) or await self._start(spec, on_event)
            self._open[spec.name] = agent
            await self._tmux.let_go(_session(spec.name))
            await self._refill_slots(pane)
            agent.relay_events(lambda: self._clear_up(pane))
            return agent

    async def alive(self) -> set[str]:
        return {pane.name for pane in (await self._tmux.list_agents()).values() if not pane.dead}

    async def close(self, name: str) -> None:
        """Ends that pi, opened by this engine or not, and all that it started. No event follows."""
        if agent := self._open.get(name):
            agent.mute()
        async with self._locks[name]:
            if agent := self._open.pop(name, None):
                try:
                    await agent.ask_to_quit(QUIT_SECONDS)
                finally:
                    agent.hang_up()
            await self._remove(name)

    async def close_all(self) -> None:
        starting = {name for name, lock in self._locks.items() if lock.locked()}
        await asyncio.gather(*map(self.close, {*starting, *list_unclosed(self._project)}))
        await self._tmux.end()
        self._slots.clear()

    def detach(self) -> None:
        """The engine leaves. The pis work on, and keep their events for the next engine."""
        while self._open:
            self._open.popitem()[1].hang_up()

    async def show(self, slot: int, name: str | None, free_text: str) -> None:
        """Shows that agent in the slot whenever it runs, and the text otherwise."""
        async with self._slots_lock:
            if self._slots.get(slot) != (name, free_text):
                self._slots.pop(slot, None)
                await self._fill_slot(slot, name, free_text)
                self._slots[slot] = (name, free_text)

    async def _adopt(self, name: str, on_event: Callable[[Event], None]) -> tuple[Agent, Pane] | None:
        places = Places(self._project, name)
        pane = (await self._tmux.list_agents()).get(_session(name))
        if pane and not pane.dead and places.given.is_dir():
            agent = Agent(places, on_event, adopted=True)
            if await _await_hello(agent, find_process(pane.pid), ADOPT_SECONDS):
                return agent, pane
        return None

    async def _start(self, spec: AgentSpec, on_event: Callable[[Event], None]) -> tuple[Agent, Pane]:
        places = Places(self._project, spec.name)
        if places.folder.exists():  # an earlier pi was never closed
            await self._remove(spec.name)
        else:
            await self._tmux.remove(_session(spec.name))
        try:
            command = await asyncio.to_thread(write_command, self._project, spec, places)
        except OSError as error:
            raise FactoryError(f"pi could not start for {spec.name}: {error}") from error
        pane = await self._tmux.start_agent(_session(spec.name), spec.name, command)
        agent = Agent(places, on_event, adopted=False)
        if await _await_hello(agent, find_process(pane.pid), START_SECONDS):
            return agent, pane
        output = await self._tmux.read_output(_session(spec.name))
        await self._remove(spec.name)
        raise FactoryError(f"pi could not start for {spec.name}: {output or 'it printed nothing.'}")

    async def _remove(self, name: str) -> None:
        places = Places(self._project, name)
        pane = (await self._tmux.list_agents()).get(_session(name))
        await asyncio.to_thread(end_processes, places.mark, find_process(pane.pid) if pane and not pane.dead else None)
        if pane:
            await self._tmux.remove(_session(name))
        await asyncio.to_thread(shutil.rmtree, places.folder, ignore_errors=True)

    async def _clear_up(self, pane: Pane) -> Exited:
        """The bridge never hangs up while pi lives."""
        lost_tmux = True
        async with self._locks[pane.name]:
            with contextlib.suppress(FactoryError):  # a tmux that does not answer is as good as lost
                lost_tmux = await self._tmux.find_server() != pane.server
                await self._remove(pane.name)
        return Exited(lost_tmux)

    async def _refill_slots(self, pane: Pane) -> None:
        """Links a new agent where it is wanted, and gives a new tmux all the slots."""
        async with self._slots_lock:
            for slot, (name, text) in list(self._slots.items()):
                if name == pane.name or pane.server != self._server:
                    with contextlib.suppress(FactoryError, OSError):  # an agent works just as well unseen
                        await self._fill_slot(slot, name, text)
            self._server = pane.server

    async def _fill_slot(self, slot: int, name: str | None, text: str) -> None:
        file = slot_text_file(self._project, slot)
        write_atomically(file, re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "", text), 0o600)
        await self._tmux.fill_slot(slot, file, _session(name) if name else None)


async def _await_hello(agent: Agent, process: psutil.Process | None, seconds: float) -> bool:
    """False if the process dies or the time passes first."""
    try:
        await agent.listen()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while is_running(process) and not agent.greeted.is_set():
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(0.05):
                            await agent.greeted.wait()
    except BaseException:
        agent.hang_up()
        raise
    if not agent.greeted.is_set():
        agent.hang_up()
    return agent.greeted.is_set()
