import asyncio

import pytest

from factory.api.notices import Live
from factory.model.task import Extent
from factory.policy import person, planning
from factory.projects.opened import known
from layouts import interface
from panels.workers import changes
from panels.workers.panel import App
from tests.panels.seeding import plan_of
from tests.stories.harness import Gate, done, write

QUARTER = (50, 14)
LIVE = Live(doing={"R1/T5": "editing totals.py"}, slots=("R1/T5", "R1/T6", None))


@pytest.fixture
def reported(monkeypatch):
    states = {}
    monkeypatch.setattr(interface, "report_state", lambda _, slot, *state: states.update({slot: state}))
    return states


async def test_an_idle_panel_says_what_to_do_next(seed, drive):
    async with drive(App, QUARTER) as panel:
        await panel.sees("Press g")
        run = seed.run()
        await panel.sees("The CEO is planning")
        seed.propose(run, plan_of({"Core": ["Orders"]}))
        await panel.sees("Press i")


async def test_it_shows_who_does_what_and_tells_tuios(seed, drive, reported):
    seed.busy()
    async with drive(App, QUARTER) as panel:
        panel.client.push(LIVE)
        await panel.sees("editing totals.py", "slot 2")
        await panel.matches("busy")
        assert reported == {1: ("working", "T5 Order totals"), 2: ("needs_input", "T6 Sessions"), 3: ("none", "")}
        seed.apply(person.say, "R1/T5", "Round to cents.")
        await panel.sees("1 queued")
        panel.client.push(Live(slots=("R1/T4", "R1/T1", None)))
        await panel.until(lambda: [state for state, _ in reported.values()] == ["errored", "done", "none"])

        panel.client.replies |= {f"/runs/R1/tasks/{task}/watch": 3 for task in ("T5", "T3")}
        await panel.press("m", "2", "enter")
        await panel.click("Refunds")
        await panel.press("r")
        await panel.click("List orders", times=2)
        assert panel.posts == [
            ("/runs/R1/tasks/T5/watch", {"slot": 2}),
            ("/decisions/D1", {"choice": "retry", "note": ""}),
            ("/runs/R1/tasks/T3/watch", {"slot": None}),
        ]
        assert panel.steered == [("go", "Workers", "slot2"), ("go", "Workers", "slot3")]


async def test_a_task_of_an_older_run_is_listed_while_it_is_in_a_slot(seed, drive):
    seed.run(plan_of({"Core": ["Orders"]}))
    seed.merge("R1/T1")
    seed.apply(planning.pause, seed.run(plan_of({"Core": ["Refunds"]})))
    async with drive(App, QUARTER) as panel:
        assert "Orders" not in panel.text
        panel.client.push(Live(slots=(None, None, "R1/T1")))
        await panel.sees("R1/T1 Orders", "slot 3")


def test_a_patch_is_counted_whatever_its_lines_look_like():
    patch = (
        "diff --git a/a b.md b/a b.md\n--- a/a b.md\n+++ b/a b.md\n@@ -1 +1,2 @@\n"
        "--- rule\n+++ more\n+diff --git a b/c\n"
        "diff --git a/logo.png b/logo.png\nBinary files differ\n"
    )
    assert changes.extent_of(patch) == Extent(("a b.md", "logo.png"), 2, 1)


async def test_a_real_worker_is_watched_interrupted_and_continued(factory, drive, monkeypatch):
    monkeypatch.setattr(changes, "LEAST_REST", 0.1)
    factory.steps["T1"] = [write("split.py", "one\ntwo\n"), gate := Gate(done())]
    await asyncio.to_thread(factory.start, "### T1: Split words")
    async with drive(App, (100, 14), factory.client) as panel:
        await asyncio.to_thread(gate.wait)
        await panel.sees("slot 1", "1 file +2 −0", "split.py", "developer on scripted")
        await panel.press("enter")
        assert panel.steered == [("go", "Workers", "slot1")]
        await panel.press("s")
        await panel.sees("interrupted  r continue")
        gate.open()
        await panel.press("r")
        await panel.sees("Finished", "✓ T1 Split words")
    assert (factory.root / "split.py").exists()
    assert [project.id for project, _ in known()] == [factory.project.id]
