"""Each story runs on the real OMA where one is installed, and always on what that answered when it was recorded.

To record again: FACTORY_OMA=FOLDER RECORD_OMA=1 pytest tests/agents/ceo/test_oma.py
"""

import asyncio
import json
import os
import threading
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from factory.agents.ceo import oma
from factory.agents.ceo.conversation import ProviderError, Sidecar
from factory.agents.ceo.oma_plan import split_description
from factory.errors import BadInput, FactoryError
from factory.model.agent import ModelRoute
from factory.model.plan import PlannedTask
from factory.programs import install
from factory.scripted.model import Call, Reply, ScriptedModel
from factory.scripted.writing import Chat

RECORDINGS = Path(__file__).with_name("oma_recordings")
ROLES = {"developer": "Writes code", "writer": "Writes documents"}
needs_oma = pytest.mark.skipif(not install.find("oma"), reason="OMA is not installed")


def route(api="openai-completions"):
    return ModelRoute(provider="local", api=api, model="scripted", token="made-up")


def task(title, **more):
    return {"title": title, "description": "Do it.", "assignee": "developer"} | more


def reply(*tasks):
    return Reply(json.dumps(tasks))


DESCRIPTION = "Split on spaces.\nFiles: `tokens.py`, tests/test_tokens.py\nCheck: `pytest -q`\nCriteria:\n- Tabs split"
GOOD = reply(
    task("Split words", description=DESCRIPTION, role="Core", priority="high"),
    task("Explain", assignee="writer", role="Docs", dependsOn=["split words"]),
)
TASKS = (
    PlannedTask(
        id="T1",
        title="Split words",
        phase="Core",
        description="Split on spaces.",
        files=("tokens.py", "tests/test_tokens.py"),
        check="pytest -q",
        criteria=("Tabs split",),
        priority=1,
    ),
    PlannedTask(id="T2", title="Explain", phase="Docs", role="writer", description="Do it.", after=("T1",)),
)
READS = [Call("file_read", {"path": "README.md"}), Call("file_read", {"path": ".factory/.gitignore"}), Call("glob", {})]
# What the model says, its last reply being repeated; then the tasks, or the error and its cause.
STORIES = {
    "reads": ([Reply(calls=READS), GOOD], TASKS),
    "anthropic": ([GOOD], TASKS),
    "repaired": ([Reply("Let me think."), GOOD], TASKS),
    "junk": ([Reply("Sure thing!")], (oma.InvalidPlan, "not a JSON list of tasks: 'Sure thing!'")),
    "nothing": ([Reply("")], (oma.InvalidPlan, "reply was empty")),
    "no-tasks": ([reply()], (oma.InvalidPlan, "has no tasks")),
    "cycle": ([reply(task("A", dependsOn=["B"]), task("B", dependsOn=["a"]))], (oma.InvalidPlan, "cycle: A → B → A")),
    "twins": ([reply(task("A"), task("a"))], (oma.InvalidPlan, "two tasks are called 'A'")),
    "unknown-role": ([reply(task("A", assignee="chef"))], (oma.InvalidPlan, "assigned to 'chef'")),
    "unknown-dependency": ([reply(task("A", dependsOn=["Z"]))], (oma.InvalidPlan, "depends on 'Z'")),
    "extra-key": ([reply(task("A", files=["a"]))], (oma.InvalidPlan, "unknown field `files`")),
    "requires": ([reply(task("A", requires={"requiredCapabilities": ["x"]}))], (oma.InvalidPlan, "equire")),
    "rejected-key": ([Reply("Bad key", status=401)], (ProviderError, "401 Bad key")),
    "refused-request": ([Reply("Unknown field", status=400)], (FactoryError, "refused OMA's request: 400 Unknown")),
}


def portable(body):
    """A request without what differs between machines, and without wording that may be improved."""
    body = json.loads(msgspec.json.encode(body))
    body.get("llm", {}).pop("base_url", None)
    return body | {"package": "", "instructions": "", "tools": sorted(body.get("tools", ()))}


class Recorder(Sidecar):
    story = ""

    async def request(self, path, body, on_call):
        answer = await super().request(path, body, on_call)
        if os.environ.get("RECORD_OMA"):
            exchange = {"oma": oma.version(), "path": path, "request": portable(body), "answer": answer}
            (RECORDINGS / f"{self.story}.json").write_text(json.dumps(exchange) + "\n")
        return answer


class Replayer(Sidecar):
    story = ""

    async def request(self, path, body, on_call):
        exchange = json.loads((RECORDINGS / f"{self.story}.json").read_text())
        assert (path, portable(body)) == (exchange["path"], exchange["request"])
        return exchange["answer"]


def install_stand_in(folder, monkeypatch, version):
    package = folder / "node_modules/@open-multi-agent/core"
    package.mkdir(parents=True, exist_ok=True)
    (package / "package.json").write_text(json.dumps({"version": version, "exports": {".": {"import": "./index.mjs"}}}))
    (package / "index.mjs").write_text("throw new Error('out of order')")
    monkeypatch.setenv("FACTORY_OMA", str(folder))


@pytest.fixture(params=[pytest.param(Recorder, marks=needs_oma), Replayer])
async def sidecar(request, project, tmp_path, monkeypatch):
    if request.param is Replayer:
        install_stand_in(tmp_path, monkeypatch, "0.0.0")
    sidecar = request.param(project)
    yield sidecar
    await sidecar.close()


@pytest.fixture
def proofs(tmp_path, monkeypatch):
    monkeypatch.setattr(oma, "_proofs_file", lambda: tmp_path / "proofs.json")


async def test_the_coordinators_reply_becomes_a_plan_or_an_error_with_its_cause(sidecar):
    for sidecar.story, (replies, expected) in STORIES.items():
        script = iter(replies)
        with ScriptedModel(lambda _, script=script, last=replies[-1]: next(script, last)) as model:
            chosen = route("anthropic-messages") if sidecar.story == "anthropic" else route()
            planning = oma.Oma(sidecar).plan("Add a tokenizer", "It is in Python.", ROLES, chosen, model.url)
            if expected is TASKS:
                assert (await planning).tasks == TASKS, sidecar.story
            else:
                with pytest.raises(expected[0], match=expected[1]):
                    await planning
        assert len(model.requests) <= 2
        if sidecar.story == "reads" and isinstance(sidecar, Recorder):
            assert "It is in Python." in model.requests[0].system
            readme, record, listing = (message.text for message in model.requests[1].messages[-3:])
            assert (readme, listing) == ("# A project", "README.md")
            assert "ignored or private" in record


async def test_tasks_that_most_others_wait_for_rank_first(sidecar):
    sidecar.story = "rank"
    after = {"T1": (), "T2": (), "T3": ("T2",), "T4": ("T3",)}
    tasks = [PlannedTask(id=name, title=name, after=waits) for name, waits in after.items()]
    assert await oma.Oma(sidecar).rank(tasks) == ["T2", "T3", "T1", "T4"]


@needs_oma
async def test_cancelling_a_plan_hangs_up_on_the_model(project):
    sidecar, asked, release = Sidecar(project), threading.Event(), threading.Event()
    with ScriptedModel(lambda _: asked.set() or (release.wait() and GOOD)) as model:
        planning = asyncio.create_task(oma.Oma(sidecar).plan("Goal", "", ROLES, route(), model.url))
        assert await asyncio.to_thread(asked.wait, 120)
        planning.cancel()
        assert await asyncio.to_thread(model.connections[0].recv, 1) == b""
        release.set()
    await sidecar.close()


@needs_oma
async def test_a_slow_model_is_asked_once_and_left_to_the_conversation(project, monkeypatch):
    monkeypatch.setattr(oma, "CALL_SECONDS", 2)
    sidecar, release = Sidecar(project), threading.Event()
    with ScriptedModel(lambda _: release.wait() and GOOD) as model:
        with pytest.raises(FactoryError, match="took too long") as raised:
            await oma.Oma(sidecar).plan("Goal", "", ROLES, route(), model.url)
        release.set()
    await sidecar.close()
    assert not isinstance(raised.value, ProviderError) and len(model.requests) <= 1


@needs_oma
async def test_deepseek_gets_its_reasoning_back(project, monkeypatch):
    def with_reasoning(answer, whole=Chat.whole):
        written = whole(answer)
        written["choices"][0]["message"]["reasoning_content"] = "Look first."
        return written

    monkeypatch.setattr(Chat, "whole", with_reasoning)
    sidecar, script = Sidecar(project), iter([Reply(calls=READS), GOOD])
    with ScriptedModel(lambda _: next(script)) as model:
        await oma.Oma(sidecar).plan("Goal", "", ROLES, msgspec.structs.replace(route(), provider="deepseek"), model.url)
    await sidecar.close()
    assert "Look first." in [message.get("reasoning_content") for message in model.requests[1].body["messages"]]


@needs_oma
async def test_oma_is_used_only_once_it_is_proved(proofs):
    assert "has not been proved" in oma.unavailable()
    assert await oma.prove() is None
    assert oma.unavailable() is None


async def test_a_failed_proof_is_remembered_for_that_version(proofs, tmp_path, monkeypatch):
    install_stand_in(tmp_path, monkeypatch, "9.0.0")
    reason = await oma.prove()
    assert reason.startswith("OMA 9.0.0 failed its proof") and "out of order" in reason
    monkeypatch.setattr(oma, "Connection", None)  # so that a second proof could not run
    assert await oma.prove() == oma.unavailable() == reason
    install_stand_in(tmp_path, monkeypatch, "9.0.1")
    assert "9.0.1 has not been proved" in oma.unavailable()


async def test_oma_that_is_off_or_cannot_speak_the_format_says_so(project, monkeypatch):
    monkeypatch.setenv("FACTORY_OMA", "off")
    assert await oma.prove() == oma.unavailable() == "OMA is turned off by FACTORY_OMA=off."
    bindings = oma.Oma(Sidecar(project))
    with pytest.raises(FactoryError, match="turned off"):
        await bindings.rank([])
    assert not oma.supports(route("openai-responses"))
    with pytest.raises(BadInput, match="cannot speak google"):
        await bindings.plan("Goal", "", ROLES, route("google-generative-ai"), "")


@pytest.mark.parametrize(
    "description",
    [
        "Do it.\nFiles: a.py\nCheck: make\nCriteria:\n- One\n- Check: two",
        "Do it.\r\n**FILES:**\r\n- a.py\r\n**Check**: make\r\n## Acceptance criteria:\r\n1. One\r\n* [ ] Check: two",
    ],
)
def test_a_description_is_read_however_the_model_dresses_it(description):
    found = {"files": ["a.py"], "check": ["make"], "criteria": ["One", "Check: two"]}
    assert split_description(description) == ("Do it.", found)


@given(st.lists(st.sampled_from(["Files: ", "check: ", "Criteria:", "Criteria: ", "- ", "", "  ", "1. "]), max_size=8))
def test_no_words_of_a_description_are_lost(prefixes):
    text, found = split_description("\n".join(f"{prefix}word{number}" for number, prefix in enumerate(prefixes)))
    kept = " ".join([text, *found["files"], *found["criteria"], *found["check"][-1:]])
    assert all(kept.count(f"word{number}") == 1 for number in range(len(prefixes)))
