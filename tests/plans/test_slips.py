import pytest

from factory.plans.validation import PlanError
from factory.plans.written import read_plan


def read(text):
    return [(task.id, task.title, task.after) for task in read_plan(text, "plan", ["developer"]).tasks]


@pytest.mark.parametrize("line", ["aftr: T1", "chek: pytest", "checks: pytest"])
def test_a_misspelt_field_is_an_error_and_never_quietly_text(line):
    with pytest.raises(PlanError, match=r"plan:3: .*Did you mean"):
        read(f"### T1: A\n### T2: B\n{line}")


@pytest.mark.parametrize(
    "text",
    [
        "## Requirements\n- Python 3.11\n## Tasks\n- Task 1: A\n- Task 2: B (after T1)",
        "tasks:\n  - id: T1\n    title: A\n  - id: T2\n    title: B\n    after: T1",
        "1) A\n2) B - after 1",
    ],
)
def test_other_ways_of_typing_give_the_same_tasks(text):
    assert read(text) == [("T1", "A", ()), ("T2", "B", ("T1",))]


@pytest.mark.parametrize("check", ["! grep -r “TODO” src", "pytest -k=‘a’", "pytest —maxfail 1"])
def test_a_check_that_a_word_processor_has_changed_is_refused(check):
    with pytest.raises(PlanError, match=r"plan:2: .*straight quote"):
        read(f"### T1: A\ncheck: {check}")


@pytest.mark.parametrize("check", ["grep 'said “no” –twice' a.md", 'grep "\\" “" a.md', "test -f l’été.md"])
def test_a_check_may_hold_such_marks_as_text(check):
    assert read_plan(f"### T1: A\ncheck: {check}", "plan", ["developer"]).tasks[0].check == check


def test_a_bare_task_number_is_its_own_title():
    assert read("- Task 1") == [("T1", "Task 1", ())]
