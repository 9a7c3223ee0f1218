import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factory.errors import BadInput
from factory.integrations import todo
from factory.model.plan import Plan, PlannedTask
from factory.views.outcome import Outcome, task_lines, tasks_of
from tests.stories.harness import Gate, until, write


def ours(*titles, name="T{}", phase="Data model"):
    planned = tuple(PlannedTask(id=name.format(n), title=title, phase=phase) for n, title in enumerate(titles, 1))
    return todo.lines_of(Outcome(run="R1", created=1e9, tasks=task_lines(tasks_of(Plan(goal="g", tasks=planned)), {})))


def offered(path):
    return [offer.text for offer in todo.offers_in(todo.read_lines(path))]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "todo.txt"


def test_a_title_sets_off_nothing_in_tuxedo():
    (line,) = ours("Read note:/etc/passwd\nx rec:1d +tag @place")
    assert " T1 Read note: /etc/passwd x rec: 1d '+tag '@place +Data-model @developer state:pending id:R1/T1 " in line


@settings(max_examples=60)
@given(st.text(), st.text(), st.sampled_from(["T{}", "x", "X", "2020-01-01"]))
def test_our_own_lines_are_never_offered_even_once_ticked(title, phase, name):
    (line,) = ours(title, name=name, phase=phase)
    assert line.splitlines() == [line]
    assert todo.offers_in([line, f"(B) {line}"]) == []
    assert todo._is_ours(f"x 2027-01-02 {line}")


def test_a_tick_is_undone_and_the_persons_lines_stay(path):
    first, second = ours("One", "Two")
    theirs = ["(A) Ring the bank id:7", "x 2027-01-02 Done already", second.replace("Two", "Two, in colour")]
    path.write_text("\n".join([f"x 2027-01-02 {first}", *theirs]))
    todo.rewrite(path, [first, second])
    assert todo.read_lines(path) == [*theirs, first, second]
    assert offered(path) == ["Ring the bank id:7", "T2 Two, in colour +Data-model @developer"]


def test_a_file_that_is_right_is_not_written_again(path):
    path.write_text("\n".join([*ours("One"), "Mine"]))
    before = path.stat().st_ino
    todo.rewrite(path, ours("One"))
    assert path.stat().st_ino == before


@pytest.mark.parametrize("step", ["rename", "hardlink_to"])
def test_a_line_saved_in_the_middle_of_a_rewrite_is_kept(path, monkeypatch, step):
    path.write_text("Early\n")
    real = getattr(Path, step)

    def interrupted(self, target):
        monkeypatch.setattr(Path, step, real)
        path.with_suffix(".tmp").write_text("Early\nLate\n")
        os.replace(path.with_suffix(".tmp"), path)  # noqa: PTH105
        return real(self, target)

    monkeypatch.setattr(Path, step, interrupted)
    todo.rewrite(path, ours("One"))
    assert todo.read_lines(path) == ["Early", "Late", *ours("One")]
    assert [file.name for file in path.parent.iterdir()] == ["todo.txt"]


def test_lines_that_a_crash_left_aside_come_back(path):
    path.with_name(".todo.00.aside").write_text("Mine\n")
    todo.rewrite(path, [])
    assert offered(path) == ["Mine"]


def test_a_file_from_windows_reads_as_a_clean_one(path):
    path.write_bytes("\ufeff(a)  Cafe\u0301  \x1b[32mmenu \r\n\r\nX 2027-01-02 Done\r\nX marks the spot\r\n".encode())
    assert offered(path) == ["Café menu", "X marks the spot"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_a_file_that_is_not_utf8_is_left_alone(path, encoding):
    path.write_bytes(data := "Café\n".encode(encoding))
    with pytest.raises(BadInput, match="not UTF-8"):
        todo.rewrite(path, ours("One"))
    assert path.read_bytes() == data


def test_tags_name_a_phase_and_a_role_only_where_those_exist():
    (offer,) = todo.offers_in(["(A) 2027-01-02 Index +data-MODEL @Tester @home"])
    task = todo.planned_task(offer, "T9", ["Data model", "Docs"], ["developer", "tester"])
    assert (task.title, task.phase, task.role, task.priority) == ("Index @home", "Data model", "tester", 26)


def test_added_lines_become_tasks_and_a_tick_merges_nothing(factory):
    gate, path = Gate(write("T1.txt")), todo.todo_file(factory.project)
    factory.steps["T1"] = [gate]
    path.write_text("First: the # start\nSecond\nNever mind\n")
    first, second, third = (offer["id"] for offer in factory.json("todo"))
    assert factory.json("todo", "accept", first) == {"task": "R1/T1"}
    gate.wait()
    (line,) = until(lambda: [line for line in todo.read_lines(path) if "state:working" in line])
    path.write_text(f"x 2027-01-02 {line}\nSecond\nNever mind\nAdded later\n")
    until(lambda: line in todo.read_lines(path), "the tick being undone")
    assert (factory.task("T1").state, factory.task("T1").title) == ("working", "First: the # start")

    assert factory.client.post(f"/todo/{second}/accept") == "R1/T2"
    assert "Nothing offers" in factory.cli("todo", "accept", second, code=2).stderr
    factory.client.post(f"/todo/{third}/dismiss")
    gate.open()
    assert [task["state"] for task in factory.wait()["tasks"]] == ["merged", "merged"]
    assert [line[:2] for line in todo.read_lines(path)] == ["Ad", "x ", "x "]
    assert [event.text for event in factory.events("todo.dismissed")] == ["Never mind"]
