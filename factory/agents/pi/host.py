"""Starts, adopts and ends the project's pis."""

from collections.abc import Callable

from factory.agents.pi.events import Event
from factory.agents.pi.spec import AgentSpec
from factory.paths import Project


class Agent:
    adopted: bool
    busy: bool

    def send(self, message_id: str, text: str) -> None:
        raise NotImplementedError

    def answer(self, question: str, text: str) -> None:
        raise NotImplementedError

    def reply(self, call: str, text: str, error: bool = False) -> None:
        raise NotImplementedError

    def interrupt(self) -> None:
        raise NotImplementedError


class Agents:
    def __init__(self, project: Project) -> None:
        raise NotImplementedError

    async def open(self, spec: AgentSpec, on_event: Callable[[Event], None]) -> Agent:
        raise NotImplementedError

    async def alive(self) -> set[str]:
        raise NotImplementedError

    async def close(self, name: str) -> None:
        raise NotImplementedError

    async def close_all(self) -> None:
        raise NotImplementedError

    def detach(self) -> None:
        raise NotImplementedError

    async def show(self, slot: int, name: str | None, free_text: str) -> None:
        raise NotImplementedError
