from tests.stories.harness import Gate, done, until, write


def after_merge_of(factory, task, then):
    def step(request):
        factory.reaches(task, "merged")
        return then

    return step


def test_three_work_at_once_apart_and_main_only_moves_to_commits_checked_as_they_are(factory, tmp_path):
    factory.set(check=f"git rev-parse HEAD >> '{tmp_path}/checked/log'", allow_paths=[str(tmp_path / "checked")])
    (tmp_path / "checked").mkdir()
    gates = [Gate(write(f"{n}.txt")) for n in range(5)]
    factory.steps = {f"T{n + 1}": [gate] for n, gate in enumerate(gates)}
    start = factory.git("rev-parse", "HEAD")

    factory.start("\n".join(f"- Task {n}" for n in range(1, 6)))
    for gate in gates[:3]:
        gate.wait()

    tasks = factory.outcome().tasks
    assert [task.state for task in tasks] == ["working"] * 3 + ["pending"] * 2
    assert len({task.branch for task in tasks[:3]}) == 3
    assert {"R1-T1", "R1-T2", "R1-T3"} <= factory.pis().keys()
    for gate in gates:
        gate.open()
    factory.wait()

    landed = factory.git("rev-list", f"{start}..main").split()
    assert len(landed) == 5
    assert set(landed) <= set((tmp_path / "checked/log").read_text().split())
    assert not factory.git("rev-list", "--merges", "main")


def test_a_conflict_is_held_holds_up_nobody_and_goes_back_with_the_markers(factory):
    factory.steps["T1"] = [write("same.txt", "one\n")]
    factory.steps["T2"] = [
        after_merge_of(factory, "T1", write("same.txt", "two\n")),
        done(),
        write("same.txt", "both\n"),
    ]
    factory.steps["T3"] = [lambda request: factory.reaches("T2", "held") and write("other.txt")]

    result = factory.run("- One\n- Two\n- Three", code=3)

    assert [task["state"] for task in result["tasks"]] == ["merged", "held", "merged"]
    assert "same.txt" in result["tasks"][1]["reason"]
    assert [(d["kind"], d["options"]) for d in result["decisions"]] == [("conflict", ["retry", "drop"])]

    factory.steps["T2"][2] = gate = Gate(write("same.txt", "both\n"))
    factory.cli("answer", "D1", "retry")
    gate.wait()
    folder = factory.project.worktrees / "R1-T2"
    assert "<<<<<<<" in (folder / "same.txt").read_text()
    assert (folder / "other.txt").exists()
    gate.open()
    factory.wait()
    assert (factory.root / "same.txt").read_text() == "both\n"


def test_passing_alone_but_failing_on_the_latest_work_is_held_and_not_a_fail(factory):
    factory.set(check="if [ -e a -a -e b -a ! -e peace ]; then echo a and b clash; exit 1; fi")
    factory.steps["T1"] = [write("a")]
    factory.steps["T2"] = [after_merge_of(factory, "T1", write("b")), done(), write("peace")]

    result = factory.run("- One\n- Two", code=3)

    assert (result["tasks"][1]["state"], result["tasks"][1]["attempts"]) == ("held", 1)
    assert [decision["kind"] for decision in result["decisions"]] == ["recheck"]
    assert not (factory.root / "b").exists()
    factory.answer("recheck", "retry")
    assert "a and b clash" in factory.told("T2")[-1]


def test_checks_that_fail_each_other_are_repeated_alone_and_then_take_turns(factory, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    # The first holds the lock until a second has failed on it.
    lock = "mkdir lock || { touch clashed; exit 1; }"
    check = f"cd '{shared}'; {lock}; until [ -e clashed ]; do sleep 0.05; done; rmdir lock"
    factory.set(check=check, allow_paths=[str(shared)])

    result = factory.run("- One\n- Two")

    assert [task["attempts"] for task in result["tasks"]] == [1, 1]
    (event,) = factory.events("checks.take_turns")
    assert "passed alone" in event.text


def test_the_persons_edits_and_commits_are_never_touched(factory):
    factory.steps["T1"] = [gate := Gate(write("README.md", "By the worker\n"))]
    factory.start("- Rewrite the README\n- Something else")
    gate.wait()
    factory.reaches("T2", "merged")
    theirs = factory.commit({"mine.txt": "committed meanwhile\n"})
    (factory.root / "README.md").write_text("Half an edit\n")
    (factory.root / "notes.txt").write_text("untracked\n")
    gate.open()

    result = factory.wait(code=3)

    assert result["tasks"][0]["state"] == "blocked"
    assert "README.md" in result["tasks"][0]["reason"]
    assert result["decisions"] == []
    assert (factory.root / "README.md").read_text() == "Half an edit\n"

    factory.git("checkout", "README.md")
    task = factory.reaches("T1", "merged")
    assert factory.git("rev-parse", f"{task.commit}^") == theirs
    assert (factory.root / "notes.txt").exists()
    assert factory.git("stash", "list") == ""


def test_a_second_run_is_queued_until_the_first_can_only_wait(factory):
    factory.steps["T1"] = [gate := Gate(done()), done()]
    factory.start("### T1: Will fail")
    gate.wait()

    assert factory.start("### T2: Second run")["state"] == "queued"
    assert not factory.requests("T2")
    gate.open()

    assert factory.wait()["run"] == "R2"
    assert factory.json("status", "--run", "R1")["state"] == "waiting"
    assert [run["run"] for run in factory.json("runs")] == ["R2", "R1"]


def test_pause_and_a_stop_file_start_nothing_new(factory):
    factory.set(workers=1)
    factory.steps["T1"] = [gate := Gate(write("a"))]
    factory.start("- One\n- Two")
    gate.wait()
    factory.cli("pause")
    gate.open()

    result = factory.wait(code=3)
    assert (result["state"], [task["state"] for task in result["tasks"]]) == ("paused", ["merged", "pending"])

    (factory.project.folder / "STOP").touch()
    assert factory.json("resume", code=3)["state"] == "paused"
    (factory.project.folder / "STOP").unlink()
    until(lambda: factory.outcome().state == "finished")
