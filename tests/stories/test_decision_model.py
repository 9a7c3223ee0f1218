"""Whole runs with a scripted decision model."""

import json
from contextlib import closing

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from factory.cli.main import factory as command
from factory.engine.core import Engine
from factory.policy.questions import TRIAL
from factory.settings.config import change_config, load_config
from factory.views.questions import questions
from factory.x1 import gate
from tests.integrations.decider import COST, KEY, choice, decider, yes
from tests.stories.ceo_script import Ceo, propose, task
from tests.stories.harness import Gate, done, until, write

SECRET = "made-up-" + "s3cr3t" * 5


@pytest.fixture
def factory(factory):
    change_config({"providers.local.prices.small": {"input": 1.0, "output": 5.0}})
    factory.set(developer__cheaper_models=["small"])
    return factory


def metered(name):
    return [replace(step, input_tokens=10_000, output_tokens=1000) for step in (write(f"{name}.txt"), done())]


def models(factory, name):
    return {request.model for request in factory.requests(name)}


def asked(factory, topic):
    return {one.task: one for one in factory.client.read(questions) if one.topic == topic}


def test_it_picks_cheaper_models_sends_a_change_to_the_person_and_approves_nothing(factory):
    def script(topic, state, question):
        title = state["task"].partition("\n")[0]
        if topic == "model":
            return choice("local/small", 0.6 if title == "Hard" else 0.95)
        return yes(0.9 if title == "Hard" else 0.0) if topic == "merge" else choice("(none)")

    (factory.root / ".env").write_text(f"SHOP_PASSWORD={SECRET}\n")
    factory.set(guarded__may_merge=False)
    first, last = metered("T1")
    factory.steps = {"T1": [first, held := Gate(last)], "T2": metered("T2")}
    plan = f"### T1: Easy\nUse {SECRET}\n### T2: Next\nafter: T1\n### T3: Hard\n### T4: Guarded\nrole: guarded\n"
    with decider(script) as requests:
        factory.start(plan)
        until(lambda: "T2" in asked(factory, "model") and factory.pis()["R1-T2"], "T2 being started ahead")
        held.open()
        outcome = factory.wait(code=3)

    assert [models(factory, name) for name in ("T1", "T2", "T3")] == [{"small"}, {"small"}, {"scripted"}]
    assert [one["state"] for one in outcome["tasks"]] == ["merged", "merged", "held", "held"]
    assert "should see it (90%)" in outcome["tasks"][2]["reason"] and "T4" not in asked(factory, "merge")
    assert {(one["path"], one["key"]) for one in requests} == {("/v1/decisions", f"Bearer {KEY}")}
    assert SECRET not in json.dumps(requests) and "Use [REDACTED" in json.dumps(requests)

    listed = factory.json("questions")
    assert [one["cost"] for one in listed["questions"]] == [COST] * len(requests)
    # Two tasks of 20,000 tokens in and 2,000 out: $0.09 each on the role's own model, and $0.03 on the small one.
    assert listed["savings"]["saved"] == pytest.approx(0.12)
    assert listed["savings"]["net"] == pytest.approx(0.12 - COST * len(requests))
    assert "2 tasks on cheaper models saved $0.12" in factory.cli("questions", "--run", "r1").stdout
    costs = {cost["name"]: cost["dollars"] for cost in factory.json("costs", "--by", "role")}
    assert costs["decision-model"] == pytest.approx(COST * len(requests))


def test_silence_abstention_and_nonsense_leave_the_plain_rule(factory):
    def script(topic, state, question):
        if topic == "duplicate":
            return 500
        if state["task"] == "One":
            return None if topic == "model" else yes(7)
        return choice("local/small", mouse={"abstain": True}) if topic == "model" else None

    with decider(script):
        outcome = factory.run("- One\n- Two")
    assert [one["state"] for one in outcome["tasks"]] == ["merged", "merged"]
    assert models(factory, "T1") | models(factory, "T2") == {"scripted"}
    troubles = {(one.task, one.topic): one.trouble for one in factory.client.read(questions)}
    assert troubles["T1", "model"] == troubles["T2", "merge"] == "took more than 3 seconds"
    assert "malformed" in troubles["T1", "merge"] and troubles["T2", "model"] == "abstained"
    assert "answers 500" in troubles["T2", "duplicate"]


def test_an_answer_that_comes_after_the_hand_off_repoints_nothing(factory):
    def script(topic, state, question):
        if (topic, state["task"]) != ("model", "Next"):
            return 500
        first.open()
        second.wait()
        return choice("local/small")

    first, second = Gate(write("T1.txt")), Gate(write("T2.txt"))
    factory.steps = {"T1": [first], "T2": [second]}
    with decider(script):
        factory.start("### T1: First\n### T2: Next\nafter: T1\n")
        late = until(lambda: asked(factory, "model").get("T2"), "the question being recorded")
        second.open()
        factory.wait()
    assert models(factory, "T2") == {"scripted"} and not late.effect


def test_a_cheaper_model_whose_provider_fails_gives_way_to_the_roles_own(factory):
    factory.steps = {"T1": [lambda request: replace(write("T1.txt"), status=404 if request.model == "small" else 200)]}
    with decider(lambda topic, *_: choice("local/small") if topic == "model" else yes(0)):
        factory.run("- One", code=3)
        factory.answer("provider", "retry")
    assert factory.requests("T1")[-1].model == "scripted" and not factory.json("questions")["savings"]["tasks"]


def test_a_duplicate_is_only_a_warning_and_a_kind_of_failure_only_a_label(factory):
    def script(topic, state, question):
        if topic == "duplicate":
            return choice("T1") if question["type"] == "choice" else yes(0.9)
        return {"failure": choice("environment"), "merge": yes(0), "model": choice("local/scripted")}[topic]

    factory.set(check="test ! -e T2.txt || { echo no database; exit 1; }")
    Ceo(factory, propose(task("T1"), task("T2")), done())
    with decider(script) as requests:
        factory.json("run", "A goal", code=3)
        until(lambda: "T2 may be a duplicate of T1 (90%)" in factory.decision("plan").text, "the warning")
        outcome = factory.answer("plan", "approve", code=3)
        until(lambda: "probable cause: environment (95%)" in factory.decision("failed").text, "the label")
    assert [(one["state"], one["attempts"]) for one in outcome["tasks"]] == [("merged", 1), ("failed", 2)]
    topics = [one["topic"] for one in requests]
    assert (topics.count("duplicate"), topics.count("model"), topics.count("failure")) == (2, 2, 2)
    assert all("no database" in one["state"]["output"] for one in requests if one["topic"] == "failure")


def test_doctor_makes_one_call_and_only_when_told_to(factory, monkeypatch):
    def doctor(*flags):
        return CliRunner().invoke(command, ["-C", str(factory.root), "doctor", *flags])

    monkeypatch.setattr(gate, "_run_trial", lambda seed, progress: [])  # X1 has tests of its own
    assert "Add [decision_model]" in str(doctor("--try-decision-model").exception)
    answers = [choice("environment"), 401]
    with decider(lambda *_: answers.pop(0)) as requests:
        assert "--try-decision-model" in doctor().stdout and not requests
        answered, rejected = doctor("--try-decision-model"), doctor("--try-decision-model")
    assert answered.exit_code == 0 and '"environment" (95%)' in answered.stdout and "$0.000500" in answered.stdout
    assert rejected.exit_code == 1 and "rejects the key (401)" in rejected.stdout and len(requests) == 2


async def test_nothing_is_asked_beyond_this_machine_until_x1_passes(project, monkeypatch):
    trials = []
    monkeypatch.setattr(gate, "_run_trial", lambda seed, progress: trials.append(seed) or ["A key got out."])
    monkeypatch.setattr("factory.engine.models.is_loopback", lambda url: False)
    engine = Engine(project)
    with closing(engine.record.database), decider(lambda *_: choice("code")) as requests:
        results = [await engine.models.adviser.ask(load_config().decision_model, TRIAL) for _ in range(2)]
    assert not requests and len(trials) == 1
    assert all(one.answer is None and "until X1 passes" in one.trouble for one in results)
