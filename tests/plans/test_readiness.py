from factory.model.plan import Plan, PlannedTask
from factory.plans.readiness import shortcomings


def task(name, **given):
    return PlannedTask(**{"id": name, "title": name, "phase": "A", "files": (name,), "criteria": ("c",), **given})


def reasons(*tasks, has_check=True):
    return shortcomings(Plan(goal="G", tasks=tasks), has_check)


def test_each_lack_names_its_tasks():
    found = reasons(
        task("T1", phase=""), task("T2", criteria=()), task("T3", files=()), task("T4", criteria=("c",) * 13)
    )
    assert [reason.split()[-1] for reason in found] == ["T1.", "T2.", "T3.", "T4."]


def test_without_a_project_check_every_task_needs_its_own():
    (reason,) = reasons(task("T1", check="pytest"), task("T2"), has_check=False)
    assert reason.endswith("check command to T2.")


def test_tasks_on_one_file_need_an_order_however_indirect():
    first = task("T1", files=("a.py",))
    assert reasons(first, task("T2", after=("T1",)), task("T3", after=("T2",), files=("a.py",))) == []
    assert reasons(first, task("T2", phase="B", files=("a.py",))) == []
    (reason,) = reasons(first, task("T2"), task("T3", phase="B", after=("T2",), files=("./a.py",)))
    assert reason.startswith("T1 and T3 both change a.py")


def test_a_reviewed_document_needs_no_check_but_code_does():
    plan = Plan(goal="G", tasks=(task("T1", files=("notes.MD",)), task("T2", files=("a.py", "a.md"))))
    assert [reason.split()[-1] for reason in shortcomings(plan, has_check=False, reviewed=True)] == ["T2."]


def test_a_variation_answers_only_for_its_own_tasks():
    plan = Plan(goal="G", tasks=(task("T1", criteria=()), task("T2", files=("T1",)), task("T3", files=("T1",))))
    (reason,) = shortcomings(plan, has_check=True, only=["T3"])
    assert reason.startswith("T2 and T3 both change")
