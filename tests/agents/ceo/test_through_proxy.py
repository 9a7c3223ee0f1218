"""The sidecar with the real proxy between it and the model."""

import json

import pytest

from factory.agents.ceo import oma, reading
from factory.agents.ceo.conversation import Sidecar
from factory.model.agent import ModelRoute
from factory.programs import install
from factory.proxy.grant import Grant
from factory.proxy.server import Proxy
from factory.redaction.redactor import Redactor
from factory.scripted.model import Call, Reply, ScriptedModel

KEY = "made-up-7Qx2Lm9Zr4Tb8Wc1"
APIS = ("openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai")
PLAN = json.dumps([{"title": "One", "description": "Do it."}])


def read_then_plan(request):
    tool = "read_file" if "read_file" in request.tools else "file_read"
    return Reply(PLAN) if request.messages[-1].role == "tool" else Reply(calls=[Call(tool, {"path": "notes.txt"})])


@pytest.mark.parametrize(
    "planner", ["ceo", pytest.param("oma", marks=pytest.mark.skipif(not install.find("oma"), reason="No OMA"))]
)
async def test_every_request_is_metered_and_loses_its_secrets(project, planner):
    (project.root / "notes.txt").write_text(f"Remember {KEY}\n")
    routes = [ModelRoute(provider="local", api=api, model="scripted", token=api) for api in APIS]
    sidecar, exchanges = Sidecar(project), []

    async def resolve(api):
        return Grant("ceo", "local", api, model.base_url(api), KEY, model="scripted")

    proxy = Proxy(Redactor(b"made-up"), resolve, lambda _, exchange: exchanges.append(exchange))
    await proxy.start(project.proxy_socket)
    options = {"proxy_url": proxy.url, "prompt": "Plan.", "tools": reading.TOOLS, "on_text": len}
    options["on_call"] = lambda _, tool, arguments: reading.call(project, tool, arguments)
    with ScriptedModel(read_then_plan) as model:
        for route in routes:
            if planner == "ceo":
                assert await sidecar.ask(route.api, "Plan it", route=route, **options) == PLAN
            elif oma.supports(route):
                plan = await oma.Oma(sidecar).plan("Plan it", "", {"developer": "Codes"}, route, proxy.url)
                assert [(task.title, task.role) for task in plan.tasks] == [("One", "developer")]
    await sidecar.close()
    await proxy.close()
    assert len(model.requests) == len(exchanges) == {"ceo": 8, "oma": 4}[planner]
    assert all(exchange.usage.output for exchange in exchanges)
    assert all(b"Remember" in request.raw and KEY.encode() not in request.raw for request in model.requests[1::2])
