import asyncio
import os
import signal
import sys
import threading

import psutil
import pytest

from factory.agents.ceo import connection
from factory.agents.ceo.conversation import ProviderError, Sidecar
from factory.errors import BadInput, FactoryError
from factory.model.agent import ModelRoute, Tool
from factory.scripted.model import Call, Reply, ScriptedModel

WORD = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
LOOK = Tool(name="look", description="Look.", parameters=WORD)
PROPOSE = Tool(name="propose", description="Propose.", parameters=WORD, ends_turn=True)
APIS = ("openai-completions", "openai-responses", "anthropic-messages", "google-generative-ai")


def look_then_answer(request):
    last = request.messages[-1]
    return Reply(f"Saw {last.text}") if last.role == "tool" else Reply("Looking.", [Call("look", {"word": last.text})])


class Ceo:
    def __init__(self, project, model):
        self.sidecar = Sidecar(project, max_turns=4, retry_seconds=0.001)
        self.model, self.calls, self.said = model, [], []

    async def on_call(self, call, tool, arguments):
        self.calls.append((call, tool, arguments))
        if arguments["word"] == "bad":
            raise BadInput("That word will not do.")
        return arguments["word"].upper()

    async def ask(self, request_id, text="hello", route=None, **changes):
        route = ModelRoute(**{"provider": "local", "api": APIS[0], "model": "m", "token": "made-up"} | (route or {}))
        options = {"proxy_url": self.model.url, "prompt": "Be the CEO.", "tools": [LOOK, PROPOSE]}
        options |= {"on_call": self.on_call, "on_text": self.said.append}
        return await self.sidecar.ask(request_id, text, route=route, **options | changes)


@pytest.fixture
async def ceo(project):
    with ScriptedModel(look_then_answer) as model:
        ceo = Ceo(project, model)
        yield ceo
        await ceo.sidecar.close()


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.01)


async def test_one_conversation_goes_through_every_format_with_a_new_prompt_and_proxy(ceo):
    for number, api in enumerate(APIS):
        with ScriptedModel(look_then_answer) as ceo.model:
            ceo.said.clear()
            route = {"api": api, "token": f"made-up-{number}"}
            reply = await ceo.ask(api, f"é\u2028{number}", route, prompt=f"Prompt {number}.", tools=[LOOK])
            first, _ = ceo.model.requests
        assert reply == f"Saw É\u2028{number}"
        assert "".join(ceo.said) == f"Looking.\n\n{reply}"
        assert (first.api, first.tools) == (api, ["look"])
        assert f"Prompt {number}." in first.system
        assert any(value.endswith(f"made-up-{number}") for value in first.headers.values())
        assert first.messages[0].text == "é\u20280"
    assert len({call for call, _, _ in ceo.calls}) == 4


async def test_a_providers_dialect_and_limits_apply_although_requests_go_to_the_proxy(ceo):
    with ScriptedModel(look_then_answer) as upstream:
        await ceo.ask("a", route={"upstream": f"{upstream.url}/deepseek.com/v1", "max_tokens": 77})
        assert not upstream.requests
    assert (ceo.model.requests[0].path, ceo.model.requests[0].body["max_tokens"]) == ("/chat/completions", 77)
    await ceo.ask("b", route={"provider": "openai", "api": "openai-responses", "model": "gpt-6.2-sol"})
    assert ceo.model.requests[-1].body["include"] == ["reasoning.encrypted_content"]
    await ceo.ask("c", route={"provider": "mistral", "model": "codestral-latest"})
    results = [message for message in ceo.model.requests[-2].body["messages"] if message["role"] == "tool"]
    assert [len(result["tool_call_id"]) for result in results] == [9, 9]  # as Mistral insists, of others' calls too


async def test_the_ceo_knows_the_newest_models_and_thinks_as_its_role_says(ceo):
    ceo.model.script = lambda _: Reply("Yes.")
    await ceo.ask("a", route={"provider": "anthropic", "api": APIS[2], "model": "claude-sonnet-5-6"}, thinking="max")
    body = ceo.model.requests[0].body
    assert (body["thinking"]["type"], body["max_tokens"]) == ("adaptive", 128_000)
    assert body["messages"][-1]["output_config"] == {"effort": "max"}


async def test_a_broken_stream_is_tried_again_and_a_reply_at_the_output_limit_says_so(ceo):
    for api in APIS:
        replies = [Reply("Half of this", cut=True), Reply("Whole.")]
        ceo.model.script = lambda _, replies=replies: replies.pop(0)
        assert await ceo.ask(api, route={"api": api}) == "Whole."
    ceo.model.script = lambda _: Reply("First,", at_limit=True)
    assert await ceo.ask("long") == "First,\n\n(The reply was cut off at the model's output limit.)"


async def test_text_arrives_while_the_model_is_still_speaking(ceo):
    ceo.model.script = lambda _: Reply("word " * 5000, pace=0.05)
    asking = asyncio.create_task(ceo.ask("a"))
    await until(lambda: ceo.said)
    assert ceo.said[0].startswith("word") and len(ceo.said[0]) < 25_000
    asking.cancel()
    await asyncio.wait([asking])


async def test_only_a_successful_ending_tool_ends_the_turn_even_beside_another_call(ceo):
    replies = [
        Reply(calls=[Call("propose", {})]),
        Reply(calls=[Call("propose", {"word": "bad"})]),
        Reply("Here it is.", [Call("look", {"word": "x"}), Call("propose", {"word": "good"})]),
    ]
    ceo.model.script = lambda _: replies.pop(0)
    assert await ceo.ask("a") == "Here it is."
    assert [arguments["word"] for _, _, arguments in ceo.calls] == ["bad", "x", "good"]
    assert len(ceo.model.requests) == 3
    assert "That word will not do." in ceo.model.requests[-1].messages[-1].text


async def test_a_repeated_request_gets_the_stored_reply_from_a_private_file(ceo, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    assert await asyncio.gather(ceo.ask("a", "one"), ceo.ask("b", "two")) == ["Saw ONE", "Saw TWO"]
    assert "OPENAI_API_KEY" not in psutil.Process(ceo.sidecar.pid).environ()
    assert {file.stat().st_mode & 0o777 for file in ceo.sidecar.folder.iterdir()} == {0o600}
    await ceo.sidecar.close()
    assert ceo.sidecar.pid is None
    assert await ceo.ask("a", "one") == "Saw ONE"
    assert (len(ceo.model.requests), len(ceo.calls)) == (4, 2)


async def test_a_turn_survives_the_sidecar_being_killed_in_a_call_and_in_a_request(ceo):
    async def on_call(*call):
        os.kill(ceo.sidecar.pid, signal.SIGKILL)
        return await ceo.on_call(*call)

    def script(request):
        if len(ceo.model.requests) == 2:
            os.kill(ceo.sidecar.pid, signal.SIGKILL)
        return look_then_answer(request)

    ceo.model.script = script
    assert await ceo.ask("a", on_call=on_call) == "Saw HELLO"
    assert len(ceo.calls) == 1
    assert [message.role for message in ceo.model.requests[-1].messages] == ["user", "assistant", "tool"]


ENGINE = """
import asyncio, sys
from pathlib import Path
from factory.agents.ceo.conversation import Sidecar
from factory.model.agent import ModelRoute, Tool
from factory.paths import Project

sidecar = Sidecar(Project(Path(sys.argv[1])))
async def on_call(call, tool, arguments):
    print(sidecar.pid, call, flush=True)
    await asyncio.Event().wait()
route = ModelRoute(provider="old", api="openai-completions", model="old", token="made-up")
tools = [Tool(name="look", description="Look.", parameters={"type": "object"})]
asyncio.run(sidecar.ask("a", "hello", route=route, proxy_url=sys.argv[2], prompt="Old.", tools=tools,
                        on_call=on_call, on_text=len))
"""


@pytest.mark.parametrize("next_request", ["a", "b"])
async def test_the_sidecar_dies_with_a_killed_engine_and_the_next_engine_carries_on(ceo, next_request, monkeypatch):
    with ScriptedModel(look_then_answer) as old:
        command = [sys.executable, "-c", ENGINE, ceo.sidecar.project.root, old.url]
        engine = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
        try:
            pid, call = (await engine.stdout.readline()).decode().split()
            orphan = psutil.Process(int(pid))
            with monkeypatch.context() as patch, pytest.raises(FactoryError, match="Another process holds"):
                patch.setattr(connection, "LOCK_SECONDS", 0.1)
                await ceo.ask("a")
        finally:
            engine.kill()
            await engine.wait()
    if next_request == "a":
        assert await ceo.ask("a") == "Saw HELLO"
        assert (ceo.calls, len(ceo.model.requests)) == ([(call, "look", {"word": "hello"})], 1)
    else:
        assert await ceo.ask("b", "other") == "Saw OTHER"
        assert (len(ceo.calls), len(ceo.model.requests)) == (1, 2)
        assert await ceo.ask("a") == "Saw HELLO"
    await until(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE)


async def test_provider_errors_are_retried_within_bounds_and_the_request_can_be_taken_up_again(ceo):
    for api in APIS:
        for status, attempts in [(401, 1), (403, 1), (500, 4)]:
            ceo.model.requests.clear()
            ceo.model.script = lambda _, status=status: Reply("a timeout, it says", status=status)
            with pytest.raises(ProviderError, match="a timeout, it says"):
                await ceo.ask("a", route={"api": api})
            assert len(ceo.model.requests) == attempts, (api, status)
    ceo.model.script = lambda _: Reply("Back.")
    assert await ceo.ask("a") == "Back."
    assert [message.text for message in ceo.model.requests[-1].messages] == ["hello"]


async def test_a_model_that_never_stops_calling_tools_is_stopped(ceo):
    ceo.model.script = lambda _: Reply(calls=[Call("look", {"word": "again"})])
    with pytest.raises(FactoryError, match="4 rounds"):
        await ceo.ask("a")
    assert len(ceo.model.requests) == 4


async def test_cancelling_aborts_the_turn_and_closing_leaves_it_to_be_continued(ceo):
    release = threading.Event()
    ceo.model.script = lambda request: release.wait() and look_then_answer(request)
    asking = asyncio.create_task(ceo.ask("a"))
    await until(lambda: ceo.model.requests)
    asking.cancel()
    await asyncio.wait([asking])
    assert asking.cancelled()

    asking = asyncio.create_task(ceo.ask("b", "next"))
    await until(lambda: len(ceo.model.requests) == 2)
    await ceo.sidecar.close()
    with pytest.raises(FactoryError, match="shut down"):
        await asking
    release.set()
    assert await ceo.ask("b", "next") == "Saw NEXT"
    assert [arguments for _, _, arguments in ceo.calls] == [{"word": "next"}]


async def test_a_fault_in_a_tool_reaches_the_caller_and_frees_the_conversation(ceo):
    async def broken(*_):
        raise KeyError("ours")

    with pytest.raises(KeyError):
        await ceo.ask("a", on_call=broken)
    assert await ceo.ask("b", "next") == "Saw NEXT"


async def test_a_long_conversation_is_summarised_to_fit_the_window(ceo):
    ceo.model.script = lambda request: Reply("Noted." if request.tools else "THE SUMMARY")
    for number in range(12):
        assert await ceo.ask(str(number), "word " * 600, {"context_window": 4000}) == "Noted."
    assert max(len(request.raw) for request in ceo.model.requests) < 16_000
    assert b"THE SUMMARY" in ceo.model.requests[-1].raw
    assert "SUMMARY" not in "".join(ceo.said)
    with pytest.raises(BadInput, match="20,000 characters"):
        await ceo.ask("long", "word " * 4000, {"context_window": 4000})


async def test_a_conversation_too_long_to_summarise_starts_afresh(ceo):
    await ceo.ask("a", "ballast")
    too_long = Reply("prompt is too long: 9 tokens > 8 maximum", status=400)
    ceo.model.script = lambda request: too_long if b"ballast" in request.raw else Reply("Fresh.")
    assert await ceo.ask("b", "next") == "Fresh."
    assert "Be the CEO." in ceo.model.requests[-1].system
