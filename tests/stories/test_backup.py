import sqlite3
import subprocess
from contextlib import closing

import msgspec
import pytest

from factory.model.event import Event
from factory.model.plan import Plan, PlannedTask
from factory.model.run import Run
from factory.model.settings import Settings
from factory.policy.planning import start_run
from factory.policy.state import Draft
from factory.record import backup, schema
from factory.record.reader import reading
from factory.record.writer import Writer
from tests.stories.harness import Gate, until, write

SECRET = "made-up-secret"


def opened(project):
    return Writer(project, lambda text: text.replace(SECRET, "[REDACTED:made-up:0123abcd]"))


def add_run(project, check="", **fields):
    record = opened(project)
    draft = Draft(record.load(), 0.0)
    plan = Plan(goal="Go", tasks=(PlannedTask(id="T1", title=f"Use {SECRET}", check=check),))
    start_run(draft, Run(**{"goal": "Go", "branch": "main", "settings": Settings()} | fields), plan)
    draft.remember("note", "key", {"question": SECRET})
    record.store(draft, {})
    record.database.close()


def test_a_damaged_record_is_restored_and_nothing_merges_twice(factory):
    factory.steps["T1"] = [gate := Gate(write("a.txt"))]
    factory.start("- Add a")
    until(lambda: backup.list_backups(factory.project), "the first backup")
    gate.open()
    factory.wait()
    factory.run("### T2: Add b")
    factory.cli("stop")
    main, asked = factory.git("rev-parse", "main"), len(factory.model.requests)
    factory.project.database.write_bytes(b"not a database" * 500)

    assert "factory resume" in factory.cli("status", code=1).stderr
    result = factory.json("resume")

    assert (result["run"], result["tasks"][0]["commit"]) == ("R1", factory.git("rev-parse", "main^"))
    assert (factory.git("rev-parse", "main"), len(factory.model.requests)) == (main, asked)
    assert [decision["kind"] for decision in result["decisions"]] == ["restored"]
    assert next(factory.project.folder.glob("damaged-*/record.db")).read_bytes().startswith(b"not a database")
    factory.cli("answer", "D0", "ok")
    assert factory.json("inbox") == []
    assert factory.run("### T3: Add c")["run"] == "R3"


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:4096] + b"\xff" * (len(data) - 4096), None])
def test_the_newest_good_backup_is_the_one_restored(project, damage):
    for _ in range(3):
        add_run(project)
        assert backup.back_up(project, "daily")
    backup.list_backups(project)[0].write_bytes(b"junk" * 500)
    project.database.write_bytes(damage(project.database.read_bytes())) if damage else project.database.unlink()
    record = opened(project)
    assert record.run().id == "R2" and "is restored" in backup.read_report(project)
    assert record.events("kind = 'record.restored'")


def test_a_restore_revives_no_task_that_was_dropped_or_merged_on_the_forge_since(project):
    for _ in range(3):
        add_run(project)
    backup.back_up(project, "daily")
    dropped = Event(id=1000, at=1.0, kind="task.dropped", run="R1", task="T1", text="you dropped it")
    (project.runs / "R1").mkdir(parents=True)
    (project.runs / "R1/events.jsonl").write_bytes(msgspec.json.encode(dropped) + b'\n{"id":1001,"at')
    git = ["git", "-C", project.root, "-c", "user.name=T", "-c", "user.email=t@example.invalid"]
    made = [*git, "commit-tree", "main^{tree}", "-p", "main", "-m", "Go", "-m", "Factory-Task: R2/T1"]
    commit = subprocess.check_output(made, text=True).strip()
    subprocess.run([*git, "update-ref", "refs/factory/forge/main", commit], check=True)  # main could not follow
    project.database.unlink()

    record = opened(project)

    assert [record.task("T1", run).stage for run in ("R1", "R2")] == ["dropped", "merged"]
    assert record.task("R2/T1").landed == (commit,) and record.task("R3/T1").ended is None


def test_with_no_backup_the_loss_is_reported(project):
    project.database.write_bytes(b"junk" * 500)
    assert not backup.back_up(project, "daily")
    assert opened(project).latest_run() is None
    assert "no good backup" in backup.read_report(project) and any(project.folder.glob("damaged-*/record.db"))


def test_backups_are_daily_and_bounded(project):
    add_run(project)
    assert backup.seconds_until_due(project) == 0
    for _ in range(9):
        backup.back_up(project, "daily")
    assert len(backup.list_backups(project)) == 7 and backup.seconds_until_due(project) > backup.DAY - 600


def test_a_migration_keeps_the_data_and_is_backed_up_first(project, monkeypatch):
    add_run(project)
    version = len(schema.MIGRATIONS)
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, "CREATE TABLE made_up AS SELECT id FROM runs"))
    assert opened(project).rows("SELECT id FROM made_up") == opened(project).rows("SELECT id FROM runs") == [("R1",)]
    (file,) = backup.list_backups(project, "migration")
    with closing(sqlite3.connect(file)) as copy:
        assert schema.version_of(copy, file) == version


def test_the_engine_gets_its_commands_back_though_the_record_holds_no_secret(project):
    add_run(project, check=f"TOKEN={SECRET} make", callback_url=f"http://hooks.invalid/{SECRET}")
    state = opened(project).load()
    assert state.task("R1/T1").plan.check == f"TOKEN={SECRET} make"
    assert state.runs["R1"].callback_url.endswith(SECRET)
    assert SECRET not in state.task("R1/T1").plan.title
    assert not any(SECRET.encode() in file.read_bytes() for file in project.folder.glob("record.db*"))
    with reading(project) as record:
        assert SECRET not in record.task("T1").plan.check
