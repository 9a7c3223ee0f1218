import pytest

from tests.stories.harness import KEY, Gate, bash, done, write


def test_a_change_to_a_role_applies_to_its_next_task_and_the_run_keeps_what_it_began_with(factory):
    factory.set(developer__prompt="Be brief.", developer__budget=0.0001)
    factory.steps["T1"] = [gate := Gate(write("a.txt"))]
    factory.start("### T1: First\n### T2: Second\nafter: T1")
    gate.wait()
    factory.set(developer__prompt="Be thorough.", developer__model="unheard-of")
    gate.open()

    first, second = factory.wait()["tasks"]

    assert {(r.model, "Be brief." in r.system) for r in factory.requests("T1")} == {("scripted", True)}
    assert {(r.model, "Be thorough." in r.system) for r in factory.requests("T2")} == {("unheard-of", True)}
    assert "Be brief." in (factory.project.runs / "R1/settings.toml").read_text()
    assert (first["cost"] > 0, second["cost"]) == (True, None), "an unknown price is unpriced, never 0"
    assert len(factory.events("budget.passed")) == 1


def test_permissions_block_the_tool_call_and_are_checked_on_the_diff_too(factory):
    factory.set(developer__may_change_tests=False, quiet__may_run_commands=False)
    factory.steps["T1"] = [write("tests/test_a.py"), bash("mkdir tests; echo x > tests/test_a.py")]
    factory.steps["T2"] = [bash("touch ran"), write("b.txt")]

    sneaky, quiet = factory.run("### T1: Sneak\n### T2: Quiet\nrole: quiet", code=3)["tasks"]

    assert "may not change tests" in factory.requests("T1")[1].messages[-1].text
    assert sneaky["state"] == "failed"
    assert "tests/test_a.py" in sneaky["reason"]
    assert "bash" not in factory.requests("T2")[0].tools
    assert (quiet["state"], (factory.root / "ran").exists()) == ("merged", False)


def test_a_role_that_may_not_merge_waits_for_approval_and_a_rejection_goes_back_with_its_note(factory):
    factory.set(developer__may_merge=False)
    factory.steps["T1"] = [write("a.txt", "first\n"), done(), write("a.txt", "second\n")]

    result = factory.run("- Write a", code=3)

    assert (result["tasks"][0]["state"], result["tasks"][0]["verdict"]) == ("held", "pass")
    assert [(d["kind"], d["options"]) for d in result["decisions"]] == [("merge", ["approve", "reject"])]
    assert "+first" in factory.cli("show", "T1", "--diff").stdout
    factory.answer("merge", "reject", note="Say second", code=3)
    assert "Say second" in factory.told("T1")[-1]
    factory.answer("merge", "approve")
    assert (factory.root / "a.txt").read_text() == "second\n"


def test_a_task_whose_role_cannot_work_is_blocked_and_starts_by_itself_once_it_can(factory):
    factory.set(helper__model="scripted")
    factory.steps["T1"] = [gate := Gate(write("a.txt"))]
    factory.start("### T1: First\n### T2: Second\nafter: T1\nrole: helper")
    gate.wait()
    factory.set(helper__provider="nowhere")
    gate.open()

    task = factory.wait(code=3)["tasks"][1]

    assert (task["state"], task["attempts"]) == ("blocked", 0)
    assert "nowhere" in task["reason"]
    factory.set(helper__provider="local")
    factory.reaches("T2", "merged")


@pytest.mark.parametrize("api", ["anthropic-messages", "openai-responses", "google-generative-ai"])
def test_every_wire_format_goes_through_the_proxy_which_holds_the_key_and_meters(factory, api):
    factory.use(api)
    factory.steps["T1"] = [bash("env > env.txt; grep -c SCRIPTED_KEY env.txt; rm env.txt"), write("a.txt")]

    (task,) = factory.run(f"- Never repeat {KEY}")["tasks"]

    assert task["cost"] > 0
    assert factory.requests("T1")[1].messages[-1].text.strip() == "0"
    for request in factory.model.requests:
        assert request.api == api
        assert KEY in " ".join(request.headers.values())
        assert KEY.encode() not in request.raw
