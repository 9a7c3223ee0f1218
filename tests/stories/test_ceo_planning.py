import json

import pytest

from factory.programs import install
from factory.scripted.model import Reply
from tests.stories.ceo_script import Ceo, call, propose, task
from tests.stories.harness import Gate, until, write


@pytest.fixture(autouse=True)
def without_oma(request, monkeypatch):
    if not request.node.name.startswith("test_oma"):
        monkeypatch.setenv("FACTORY_OMA", "off")


def test_a_goal_is_questioned_planned_rejected_planned_again_and_reported(factory):
    ceo = Ceo(factory, call("ask_user_question", question="Better how?", options=["faster", "smaller"]))
    (question,) = factory.json("run", "Make it better", code=3)["decisions"]
    assert (question["kind"], question["task"], question["options"]) == ("question", None, ["faster", "smaller"])

    ceo.then(
        call("read_file", path="README.md"),
        propose(task("T1", criteria=[]), task("T2", files=["T1.txt"])),
        propose(task("T1"), task("T2", after=["T1"]), summary="Two steps."),
    )
    result = factory.answer("question", "faster", code=3)
    assert "The answer: faster" in ceo.heard(3)
    assert "# A project" in ceo.heard(2)
    assert "Give acceptance criteria to T1" in ceo.heard()
    assert "T1 and T2 both change T1.txt" in ceo.heard()
    (plan,) = result["decisions"]
    assert plan["text"] == "Approve the plan for “Make it better”? 2 tasks"
    for part in ("Two steps.", "Core\n  T1 Do T1", "1. T1\n  2. T2", "Check: true (set", "cost: unknown", "OMA=off"):
        assert part in plan["detail"]
    assert "not mended" not in plan["detail"]
    assert not factory.requests("T1"), "no worker spends before approval"
    assert "### T2: Do T2" in factory.cli("plan").stdout

    ceo.then(propose(task("T1")))
    factory.answer("plan", "reject", "One task is enough", code=3)
    assert "One task is enough" in ceo.heard()
    assert "### T2: Do T2" in ceo.heard()
    paid_for = len(ceo.requests)
    result = factory.answer("plan", "approve")
    assert (result["planner"], [t["state"] for t in result["tasks"]]) == ("ceo", ["merged"])
    assert len(ceo.requests) == paid_for == 5, "the report calls no model"
    said = ceo.conversation()
    assert (said[0].text, said[0].reply) == ("Make it better", "Better how?")
    assert said[1].reply == plan["detail"]
    assert (len(said), said[3].sender) == (4, "factory")
    assert "1 of 1 task merged into main" in said[3].reply

    # With no run open, a message can start one, and past costs give its estimate.
    ceo.then(propose(task("T1"), task("T2"), goal="Twice more", said="Here you are."))
    assert "Proposed for R2" in ceo.say("Do it twice more")
    second = factory.outcome()
    assert (second.run, second.state, second.goal) == ("R2", "waiting", "Twice more")
    assert "for 2 tasks, judging by 1 merged task" in second.decisions[0].detail
    assert factory.answer("plan", "reject")["state"] == "finished"


def test_junk_a_cycle_nothing_and_a_dead_provider_each_end_as_a_decision(factory):
    ceo = Ceo(factory, Reply("}{ lorem ipsum"))
    (decision,) = factory.json("run", "A goal", code=3)["decisions"]
    assert (decision["kind"], decision["text"]) == ("unplanned", "The CEO proposed no plan. It said: }{ lorem ipsum")

    def retry_with(reply):
        ceo.then(reply)
        before = len(ceo.requests)
        factory.client.post(f"/decisions/{factory.outcome().decisions[0].id}", {"choice": "retry"})
        (decision,) = factory.client.post("/runs/R1/wait")["decisions"]
        return decision["kind"], decision["text"] + decision["detail"], len(ceo.requests) - before

    kind, text, _ = retry_with(Reply(""))
    assert (kind, "nothing" in text) == ("unplanned", True)
    kind, text, requests = retry_with(propose(task("T1", after=["T2"]), task("T2", after=["T1"])))
    assert (kind, "Dependency cycle" in text, requests) == ("unplanned", True, 4)
    kind, text, requests = retry_with(Reply("No.", status=401))
    assert (kind, "rejects the key" in text, requests) == ("provider", True, 1)
    kind, text, requests = retry_with(propose({"id": "T1", "title": "Thin"}))
    assert (kind, "! Give acceptance criteria to T1" in text, requests) == ("plan", True, 3)


def test_yes_approves_the_first_plan_only_and_resuming_never_plans(factory):
    ceo = Ceo(factory, propose({"id": "T1", "title": "Thin"}), Reply("That is all I have."))
    assert factory.json("run", "A goal", "--yes")["tasks"][0]["state"] == "merged"
    factory.json("resume")
    assert len(ceo.requests) == 2

    ceo.then(Reply("No.", status=401))
    assert factory.json("replan", code=3)["decisions"][0]["kind"] == "unplanned"
    ceo.then(propose(task("T2", after=["T1"])))
    result = factory.json("replan", "Add a second", code=3)
    assert "Add a second" in ceo.heard()
    assert [t["id"] for t in result["tasks"]] == ["T1"]
    assert result["decisions"][0]["detail"].startswith("+ T2 Do T2 (Core, developer, after T1)")
    assert [t["state"] for t in factory.answer("plan", "approve")["tasks"]] == ["merged", "merged"]
    assert len(factory.requests("T1")) == 2


def test_a_takeover_says_where_the_project_stands_and_survives_a_killed_engine(factory):
    factory.commit({"AGENTS.md": "Use tabs.\n", "TODO.md": "- [x] Parse\n- [ ] Print\n"}, "Write the parser")
    thinking = Gate(Reply("Too late."))
    ceo = Ceo(factory, propose(task("T1", files=[])), thinking, propose(task("T1"), said="Only printing is left."))
    factory.json("takeover", "Keep it small", "--detach")
    thinking.wait()
    factory.kill_engine()
    (plan,) = factory.wait(code=3)["decisions"]
    thinking.open()

    (told,) = [message.text for message in ceo.requests[-1].messages if message.role == "user"]
    assert all(part in told for part in ("Keep it small", "Use tabs.", "TODO.md:2: Print", "Write the parser"))
    assert all(part in plan["detail"] for part in ("1 open, 1 done", "Only printing is left.", "T1 Do T1"))
    assert len(factory.events("plan.proposed")) == len(factory.events("plan.returned")) == 1


def test_naming_oma_where_it_is_absent_is_a_decision(factory):
    factory.set(planner="oma")
    (decision,) = factory.json("run", "A goal", code=3)["decisions"]
    assert (decision["kind"], "turned off" in decision["text"], factory.model.requests) == ("unplanned", True, [])


@pytest.mark.skipif(not install.find("oma"), reason="OMA is not installed")
def test_oma_asks_plans_and_ranks_and_the_conversation_takes_over_when_it_cannot(factory):
    def written(title, **more):
        description = f"Do it.\nFiles: {title}.txt\nCriteria:\n- It works"
        return {"title": title, "description": description, "assignee": "developer", "role": "Core"} | more

    factory.set(workers=1)
    ceo = Ceo(factory, Reply(json.dumps([written("Question", description="Which one?")])))
    assert factory.json("run", "Fix it", code=3)["decisions"][0]["text"] == "Which one?"
    ceo.then(
        Reply(json.dumps([written("Thin", description="Do it.")])),
        Reply(json.dumps([written("Leaf"), written("Root"), written("Branch", dependsOn=["Root"])])),
    )
    result = factory.answer("question", "The tree", code=3)
    assert (result["planner"], "Planned by: OMA" in result["decisions"][0]["detail"]) == ("oma", True)
    assert b"Give acceptance criteria to T1" in ceo.requests[-1].raw

    ceo.then(Reply("It has three tasks."))
    ceo.say("What is the plan?")
    assert "T3 Branch" in ceo.heard()
    until(lambda: factory.events("plan.ranked"), "the ranking")
    factory.steps["T2"] = [write("Root.txt")]
    factory.answer("plan", "approve")
    assert factory.events("task.started")[0].task == "T2"

    ceo.then(lambda request: propose(task("T1")) if "propose_plan" in request.tools else Reply("junk"))
    result = factory.json("run", "Another goal", code=3)
    assert result["planner"] == "ceo"
    assert "OMA's coordinator wrote no usable plan" in result["decisions"][0]["detail"]
    assert "not a JSON list" in factory.events("plan.without_oma")[0].text
