import shutil
import subprocess

from factory.paths import Project
from factory.programs.install import require
from tests.stories.harness import Gate, ask, done, until, write


def test_resuming_a_run_skips_merged_work_and_brings_the_rest_back_as_it_was(factory):
    factory.steps = {"T2": [], "T3": [write("half.txt"), gate := Gate(write("rest.txt"))]}
    factory.start(
        "### T1: Merges\n### T2: Fails\n### T3: Is stopped\n### T4: Blocked\nafter: T2\n### T5: Later\nafter: T3"
    )
    gate.wait()
    merged = factory.reaches("T1", "merged")
    factory.reaches("T2", "failed")

    factory.cli("stop")

    stopped = factory.json("status")
    assert (stopped["state"], stopped["engine_pid"]) == ("paused", None)
    assert (stopped["tasks"][2]["state"], stopped["tasks"][2]["reason"]) == ("blocked", "stopped")
    assert not factory.pis()
    assert not factory.client.is_running(), "reading starts no engine"
    requests = {task: len(factory.requests(task)) for task in ("T1", "T2")}
    gate.open()

    result = factory.json("resume", code=3)

    assert [task["state"] for task in result["tasks"]] == ["merged", "failed", "merged", "blocked", "merged"]
    assert result["tasks"][0]["commit"] == merged.commit
    assert result["decisions"] == stopped["decisions"]
    assert {task: len(factory.requests(task)) for task in requests} == requests
    assert result["tasks"][2]["attempts"] == 1
    assert "Is stopped" in factory.told("T3")[0]
    assert (factory.root / "half.txt").exists()


def test_workers_outlive_a_killed_engine_and_losing_their_tmux_counts_against_no_task(factory):
    factory.steps["T1"] = [first := Gate(write("a.txt")), ask("Go on?", "yes"), second := Gate(write("b.txt"))]
    factory.start("- Write both")
    first.wait()
    pis = factory.pis()["R1-T1"]

    factory.kill_engine()
    first.open()
    factory.wait(code=3)
    assert factory.pis()["R1-T1"] == pis
    factory.kill_engine()
    factory.cli("answer", "D1", "yes")
    second.wait()

    for _ in range(2):
        asked = len(factory.requests("T1"))
        subprocess.run([require("tmux"), "-S", factory.project.workers_socket, "kill-server"], check=True)
        until(lambda: len(factory.requests("T1")) > asked)  # noqa: B023
    second.open()

    (task,) = factory.wait()["tasks"]
    assert task["attempts"] == 1
    assert not factory.events("task.resumed")
    assert factory.git("show", "--name-only", "--format=", "main").split() == ["a.txt", "b.txt"]


def test_a_moved_project_opens_the_same_and_carries_on_with_its_unfinished_work(factory, tmp_path):
    factory.steps["T1"] = [write("half.txt"), ask("Go on?", "yes"), write("rest.txt"), done()]
    factory.run("- Write both", code=3)
    factory.cli("stop")
    before = factory.json("status")

    shutil.move(factory.root, tmp_path / "moved")
    factory.point_at(Project(tmp_path / "moved"))

    assert factory.json("status") == before
    assert before["state"] == "waiting"
    factory.json("resume", code=3)
    factory.answer("question", "yes")
    assert factory.git("show", "--name-only", "--format=", "main").split() == ["half.txt", "rest.txt"]
    assert "Write both" in factory.told("T1")[0]
