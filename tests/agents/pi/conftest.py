import asyncio
import subprocess
import threading

import msgspec
import pytest

from factory.agents.pi.events import Settled
from factory.agents.pi.host import Agents
from factory.agents.pi.spec import AgentSpec
from factory.launcher.launch import Reach
from factory.model.agent import ModelRoute
from factory.programs.install import require
from factory.proxy.grant import Grant
from factory.proxy.server import Proxy
from factory.redaction.redactor import Redactor
from factory.scripted.model import Reply, ScriptedModel


class Bench:
    """Real pi, tmux and proxy. The model gives `replies` in order, then says "Done."; an Event among them is a gate."""

    def __init__(self, project, folder, model):
        self.project, self.folder, self.model = project, folder, model
        self.replies, self.events, self.gates = [], [], []
        self.agents = Agents(project)
        self.grants = {}
        model.script = self._answer

    def _answer(self, request):
        while self.replies and isinstance(self.replies[0], threading.Event):
            self.replies.pop(0).wait()
        return self.replies.pop(0) if self.replies else Reply("Done.")

    def gate(self):
        self.gates.append(threading.Event())
        return self.gates[-1]

    async def start_proxy(self):
        async def resolve(token):
            return self.grants.get(token)

        self.proxy = Proxy(Redactor(b"made-up key"), resolve, lambda grant, exchange: None)
        await self.proxy.start(self.project.proxy_socket)

    async def stop_proxy(self):
        await self.proxy.close()

    def route(self, api="openai-completions", provider="scripted", model="a-model", **more):
        grant = Grant("R1-T1", provider, api, self.model.base_url(api), key="made-up-provider-key", model=model)
        token = f"made-up-token-{len(self.grants)}"
        self.grants[token] = grant
        return ModelRoute(provider=provider, api=api, model=model, token=token, **more)

    def spec(self, **changes):
        spec = AgentSpec(
            name="R1-T1",
            title="Add totals",
            conversation=self.project.conversations / "R1-T1" / "conversation.jsonl",
            route=changes.get("route") or self.route(),
            prompt="You are the tester's worker.",
            reach=Reach(self.folder, network=False),
            builtin_tools=("read", "write", "edit", "bash"),
        )
        return msgspec.structs.replace(spec, **changes)

    async def open(self, spec=None, **changes):
        return await self.agents.open(spec or self.spec(**changes), self.events.append)

    async def until(self, condition):
        try:
            async with asyncio.timeout(90):
                while not (found := condition()):
                    await asyncio.sleep(0.02)
        except TimeoutError:
            pytest.fail(f"Waited in vain. Events: {self.events}\n{self.screen()}")
        return found

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def next(self, kind):
        """The first event of that kind not yet taken."""
        event = (await self.until(lambda: self.seen(kind)))[0]
        self.events.remove(event)
        return event

    async def run(self, agent, text, *replies):
        self.replies += replies
        agent.send(text, text)
        return await self.next(Settled)

    def results(self):
        return [message.text for message in self.model.requests[-1].messages if message.role == "tool"]

    def tmux(self, *words, socket=None):
        command = [require("tmux"), "-u", "-f", "/dev/null", "-S", socket or self.project.workers_socket, *words]
        return subprocess.run(command, capture_output=True, text=True).stdout

    def screen(self):
        return self.tmux("capture-pane", "-pJt", "agent-:")

    async def shows(self, text):
        await self.until(lambda: text in self.screen())

    def press(self, *keys):
        self.tmux("send-keys", "-t", "agent-:", *keys)

    async def enter(self, text):
        self.press("-l", text)
        await self.shows(text.strip())
        self.press("Enter")


@pytest.fixture
async def bench(project, tmp_path):
    folder = tmp_path / "above" / "work tree"
    folder.mkdir(parents=True)
    with ScriptedModel(lambda request: Reply()) as model:
        bench = Bench(project, folder, model)
        await bench.start_proxy()
        try:
            yield bench
        finally:
            for gate in bench.gates:
                gate.set()
            await bench.agents.close_all()
            await bench.stop_proxy()
