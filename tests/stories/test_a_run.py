from tests.stories.harness import done, write

PLAN = """\
# Add a tokenizer
## Core
### T1: Split words
- [ ] Words come apart at spaces
### T2: Count words
after: T1
## Docs
### T3: Describe it
"""


def test_a_written_plan_is_carried_to_merged_checked_work(factory):
    factory.steps["T1"] = [write("split.py"), done("Use split(text).")]
    start = factory.git("rev-parse", "HEAD")

    result = factory.run(PLAN)

    assert (result["run"], result["state"], result["goal"], result["decisions"]) == (
        "R1",
        "finished",
        "Add a tokenizer",
        [],
    )
    assert [(t["state"], t["attempts"], t["verdict"]) for t in result["tasks"]] == [("merged", 1, "pass")] * 3
    assert factory.git("rev-list", "--reverse", f"{start}..main").split() == [t["commit"] for t in result["tasks"]]
    assert (factory.root / "split.py").exists()
    assert factory.git("status", "--porcelain") == ""
    assert len(factory.git("worktree", "list").splitlines()) == len(factory.git("branch").splitlines()) == 1
    assert all(task["cost"] > 0 for task in result["tasks"])
    assert abs(result["cost"] - sum(task["cost"] for task in result["tasks"])) < 1e-6

    assert len(factory.model.requests) == 6, "a written plan needs no planning call"
    assert "Words come apart at spaces" in factory.told("T1")[0]
    assert all(text in factory.told("T2")[0] for text in ("Add a tokenizer", "Count words", "Use split(text)."))

    files = factory.project.runs / "R1"
    assert "Split words" in (files / "plan.md").read_text()
    assert "3 of 3 tasks merged" in (files / "report.md").read_text()
    assert 'check = "true"' in (files / "settings.toml").read_text()
    assert "run.finished" in (files / "events.jsonl").read_text()
    assert "split.py" in (files / "tasks/T1/change.patch").read_text()
    assert "check: pass" in (files / "tasks/T1/verdicts.md").read_text()
    assert (files / "tasks/T1/handoff.md").read_text() == "Use split(text).\n"
