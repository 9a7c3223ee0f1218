"""Routines on the real engine. Time passes by moving a routine's next time while no engine runs."""

import shutil
import sqlite3
import time
from contextlib import closing

from factory.paths import Project
from factory.views.outcome import runs
from factory.views.routines import routine
from tests.api.outside import serving
from tests.stories.harness import KEY, ask, until, write

PLAN = f"# Tidy\n### T1: Tidy up\ncheck: test {KEY} = $(printf %s {' '.join(KEY)})\n"
YEARLY = "0 0 29 2 *"


def make_due(factory, at):
    if factory.client.is_running():
        factory.kill_engine()
    with closing(sqlite3.connect(factory.project.database)) as database, database:
        database.execute("UPDATE facts SET body = json_set(body, '$.due', ?) WHERE kind = 'routine'", (at,))


def run_ids(factory):
    return [line.run for line in factory.client.read(runs)]


def test_a_routine_catches_up_once_never_overlaps_and_waits_in_a_copy_until_that_is_accepted(factory, tmp_path):
    factory.steps["T1"] = [ask("May I?", "yes"), write("tidy.txt")]
    assert (
        "<stdin>:3"
        in factory.cli("routine", "add", "a", YEARLY, "--plan", "-", input="# A\n### T1: B\nafter: T9", code=2).stderr
    )
    added = factory.json("routine", "add", "Tidy", YEARLY, "--plan", "-", "--zone", "utc", input=PLAN)
    assert (added["name"], added["state"], added["summary"]) == ("tidy", "active", "Tidy")
    assert KEY not in factory.cli("routine", "show", "tidy").stdout

    # After a reboot, the unit starts `factory serve`. Several of its times have been missed.
    make_due(factory, time.time() - 20 * 365 * 86400)
    with serving(factory):
        factory.decision("question")
    assert run_ids(factory) == ["R1"] and factory.client.read(routine, "tidy").due == added["due"]
    assert "R1, has not finished" in factory.cli("routine", "run-now", "tidy", code=2).stderr

    make_due(factory, time.time() + 3)
    factory.cli("resume", "--detach")
    assert "R1, has not finished" in until(lambda: factory.events("routine.skipped"))[0].text
    assert factory.answer("question", "yes")["tasks"][0]["state"] == "merged"
    assert run_ids(factory) == ["R1"]

    factory.client.stop()
    make_due(factory, time.time() - 60)
    original = factory.project
    factory.point_at(Project(shutil.copytree(factory.root, tmp_path / "copy")))
    try:
        factory.client.post("/engine/refresh")
        assert factory.client.read(routine, "tidy").state == "unaccepted"
        assert "accept" in factory.cli("routine", "run-now", "tidy", code=2).stderr
        assert run_ids(factory) == ["R1"]
        with serving(factory):
            until(lambda: run_ids(factory) == ["R2", "R1"], "the routine firing once accepted")
    finally:
        factory.client.stop()
        shutil.rmtree(factory.project.runtime)
        factory.point_at(original)


def test_a_paused_routine_lets_its_time_pass_and_one_that_cannot_start_says_why(factory):
    factory.cli("routine", "add", "nightly", YEARLY, "Update the dependencies")
    assert factory.client.post("/routines/nightly/pause")["state"] == "paused"
    make_due(factory, time.time() - 60)
    assert factory.json("routine", "resume", "nightly")["due"] > time.time()

    factory.set(developer__provider="nowhere")
    make_due(factory, time.time() - 60)
    factory.client.post("/engine/refresh")
    assert 'no provider "nowhere"' in until(lambda: factory.events("routine.failed"))[0].text
    assert "Last time failed" in factory.cli("routine").stdout and not run_ids(factory)

    factory.set(developer__provider="local")
    assert factory.json("routine", "run-now", "nightly", "--detach")["goal"] == "Update the dependencies"
    factory.cli("routine", "remove", "nightly")
    assert factory.client.read(lambda record: record.rows("SELECT * FROM facts WHERE kind LIKE 'routine%'")) == []
