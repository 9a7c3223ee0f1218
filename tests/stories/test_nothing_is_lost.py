from tests.stories.harness import Gate, done, until, write


def test_edits_made_in_a_waiting_tasks_folder_are_verified_and_survive_a_conflict(factory):
    factory.set(developer__may_merge=False)
    factory.steps["T1"] = [write("README.md", "By the worker\n"), done(), write("README.md", "By both\n")]
    factory.run("- Rewrite the README", code=3)
    folder = factory.project.worktrees / "R1-T1"

    (folder / "mended.txt").write_text("By hand\n")
    assert [decision["kind"] for decision in factory.answer("merge", "approve", code=3)["decisions"]] == ["merge"]
    factory.commit({"README.md": "By the person\n"})
    factory.answer("merge", "approve", code=3)
    (folder / "later.txt").write_text("By hand too\n")
    factory.answer("conflict", "retry", code=3)
    factory.answer("merge", "approve")

    assert factory.git("show", "--name-only", "--format=", "main").split() == ["README.md", "later.txt", "mended.txt"]


def test_a_task_dropped_at_work_leaves_its_patch_and_set_up_output_is_nobodys_change(factory):
    factory.set(setup="echo x > generated.lock")
    factory.steps = {"T1": [write("half.txt", "half done\n"), gate := Gate(done())], "T2": []}
    factory.start("- Write a lot\n- Do nothing")
    gate.wait()

    factory.cli("drop", "T1")

    assert factory.wait(code=3)["tasks"][1]["reason"] == "failed twice: no file was changed"
    assert "+half done" in (factory.project.runs / "R1/tasks/T1/change.patch").read_text()


def test_a_check_taken_away_on_the_way_to_the_queue_is_a_refusal(factory):
    factory.set(check="sleep 600")
    factory.start("- Write it")
    until(lambda: list(factory.project.worktrees.glob("check-*")))
    factory.cli("stop")
    factory.set(check="")

    assert [decision["kind"] for decision in factory.json("resume", code=3)["decisions"]] == ["refused"]


def test_a_conversation_that_cannot_be_reopened_says_why_and_hangs_nothing(factory):
    factory.run("- Write it")
    factory.set(setup="false")

    factory.client.post("/runs/R1/tasks/T1/watch")

    until(lambda: factory.events("task.unopened"))
    assert factory.wait()["tasks"][0]["state"] == "merged"
