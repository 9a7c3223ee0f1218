"""What a proxy adds to a request, in a conversation that grows by 2 KB a turn. Ours runs in a process of its own."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import count
from pathlib import Path

from factory.scripted.model import Reply, ScriptedModel
from measures.common import Figures, milliseconds, until

SIZES = (20, 200, 1000)
_TURN, _CALLS = 2000, 30
_PATTERNS = ("aws_access_key", "aws_secret_key", "github_token", "slack_token", "generic_api_key")


def ours() -> Figures:
    with ScriptedModel(lambda _: Reply("Done.")) as model:
        argv = [sys.executable, "-m", "measures.wire", model.url]
        with subprocess.Popen(argv, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE, text=True) as proxy:
            assert proxy.stdout
            try:
                return _added(model, proxy.stdout.readline().strip())
            finally:
                proxy.terminate()


def litellm(program: Path) -> Figures:
    """With its free content filter on its credential patterns."""
    with ScriptedModel(lambda _: Reply("Done.")) as model, _litellm(program, model.url) as url:
        return _added(model, url)


def _added(model: ScriptedModel, url: str) -> Figures:
    text = "".join(path.read_text(errors="replace") for path in sorted(Path(os.__file__).parent.glob("*.py")))
    turns = (text[at : at + _TURN] for at in count(0, _TURN))

    def time_of(address: str, bodies: list[bytes]) -> float:
        line, waiting = HTTPConnection(address.removeprefix("http://")), iter(bodies)

        def call() -> None:
            line.request(
                "POST", "/v1/messages", next(waiting), {"x-api-key": "sk-x", "content-type": "application/json"}
            )
            response = line.getresponse()
            assert (response.read(), response.status)[1] == 200
            model.requests.clear()

        call()
        return milliseconds(call, _CALLS)

    figures = {}
    for size in SIZES:
        roles = ("user", "assistant") * (size // 4)
        earlier = [{"role": role, "content": [{"type": "text", "text": next(turns)}]} for role in roles]
        conversations = ([*earlier, {"role": "user", "content": next(turns)}] for _ in range(_CALLS + 1))
        request = {"model": "scripted", "stream": True, "max_tokens": 100}
        bodies = [json.dumps(request | {"messages": messages}).encode() for messages in conversations]
        figures[f"proxy {size}"] = time_of(url, bodies) - time_of(model.url, bodies)
    return figures


@contextmanager
def _litellm(program: Path, upstream: str) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    patterns = [{"pattern_type": "prebuilt", "pattern_name": name, "action": "MASK"} for name in _PATTERNS]
    guard = {"guardrail": "litellm_content_filter", "mode": "pre_call", "default_on": True, "patterns": patterns}
    route = {"model": "anthropic/scripted", "api_base": upstream, "api_key": "made-up"}
    config = {
        "model_list": [{"model_name": "scripted", "litellm_params": route}],
        "guardrails": [{"guardrail_name": "secrets", "litellm_params": guard}],
        "general_settings": {"master_key": "sk-x"},
    }

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with tempfile.TemporaryDirectory() as home:
        Path(home, "config.yaml").write_text(json.dumps(config))
        local = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "BLOG_POSTS", "POLICY_TEMPLATES")
        env = {"HOME": home, "LITELLM_TELEMETRY": "False"} | {f"LITELLM_LOCAL_{name}": "True" for name in local}
        argv = [str(program), "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
        with subprocess.Popen(argv, cwd=home, env=env, stdout=subprocess.DEVNULL) as server:
            try:
                until(lambda: listens() or server.poll() is not None)
                yield f"http://127.0.0.1:{port}"
            finally:
                server.terminate()


async def _serve(upstream: str) -> None:
    from factory.model.usage import Price
    from factory.proxy.grant import Grant
    from factory.proxy.server import Proxy
    from factory.redaction.canaries import make_registered
    from factory.redaction.redactor import Redactor

    async def resolve(token: str) -> Grant:
        return Grant("T1", "local", "anthropic-messages", upstream, "made-up-key", prices={"scripted": Price(3, 15)})

    redactor = Redactor(b"key", {canary.secret: canary.name for canary in make_registered(1)})
    with tempfile.TemporaryDirectory() as folder:
        await (proxy := Proxy(redactor, resolve, lambda grant, exchange: None)).start(Path(folder, "proxy.sock"))
    print(proxy.url, flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_serve(sys.argv[1]))
