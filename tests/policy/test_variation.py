import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from factory.errors import Conflict
from factory.model.decision import Kind
from factory.model.order import find_cycle, unmet
from factory.model.plan import Plan, PlannedTask
from factory.model.run import Run
from factory.model.settings import Settings
from factory.model.task import Stage
from factory.policy import person, planning
from factory.policy.state import Draft, State
from factory.policy.variation import fit, keep_issues, standing


def task(name, **given):
    return PlannedTask(**{"id": name, "title": name, **given})


def plan(*tasks):
    return Plan(goal="G", tasks=tasks)


def run_of(*tasks):
    draft = Draft(State(), 1.0)
    planning.start_run(draft, Run(goal="G", branch="main", settings=Settings()), plan(*tasks))
    return draft


def put(draft, name, **changes):
    return draft.put(draft.task(f"R1/{name}"), **changes)


def merge(draft, name):
    put(draft, name, stage=Stage.MERGED, started=1.0, landed=("abc",))


def propose(draft, *tasks):
    planning.proposed(draft, "R1", plan(*tasks), "ceo", "A variation", "")


def approve(draft):
    person.answer(draft, draft.run_decisions("R1", Kind.PLAN)[0].id, "approve")
    return draft.tasks["R1"]


def test_a_task_added_meanwhile_is_kept_even_when_its_id_is_wanted():
    draft = run_of(task("T1"))
    propose(draft, task("T1"), task("T2", title="The CEO's"), task("T4", after=("T2",)))
    planning.adopt(draft, "R1", plan(task("T1"), task("T2", title="Jotted"), task("T3")))
    tasks = approve(draft)
    titles = {name: found.plan.title for name, found in tasks.items() if found.stage is Stage.PENDING}
    assert titles == {"T1": "T1", "T2": "Jotted", "T3": "T3", "T4": "T4", "T5": "The CEO's"}
    assert tasks["T4"].plan.after == ("T5",)
    assert sum(event.kind == "plan.adjusted" for event in draft.events) == 3


def test_a_task_dropped_meanwhile_stays_dropped_and_what_needs_it_is_a_decision():
    draft = run_of(task("T1"), task("T2"))
    propose(draft, task("T1", title="Changed"), task("T2"), task("T3", after=("T1",)))
    planning.drop_task(draft, "R1/T1", "no")
    tasks = approve(draft)
    assert tasks["T1"].stage is Stage.DROPPED
    assert [decision.kind for decision in draft.decisions_on(tasks["T3"])] == [Kind.ORPHANED]


def test_a_begun_task_gets_the_new_brief_is_checked_again_and_keeps_its_role():
    draft = run_of(task("T1"))
    put(draft, "T1", stage=Stage.QUEUED, started=1.0, verified=True, passed_tree="tree")
    planning.revised(draft, "R1", plan(task("T1", role="qa", check="make lint")))
    changed = draft.task("R1/T1")
    assert (changed.stage, changed.verified, changed.passed_tree) == (Stage.PENDING, False, "")
    assert (changed.plan.role, changed.plan.check) == ("developer", "make lint")
    assert "make lint" in draft.messages_to("R1/T1")[0].text


def test_dropping_a_task_of_a_late_phase_does_not_bring_that_phase_forward():
    core, docs = task("T1", phase="Core"), task("T2", phase="Docs")
    draft = run_of(core, docs, task("T3", phase="Docs"))
    planning.revised(draft, "R1", plan(core, docs))
    assert list(unmet([found.plan for found in draft.tasks["R1"].values()], {"T3"})) == ["T2"]


def test_a_phase_that_is_dropped_whole_is_listed_last():
    core = task("T1", phase="Core")
    draft = run_of(core, task("T2", phase="Docs"))
    assert [planned.id for planned in fit(draft.tasks["R1"], plan(core)).tasks] == ["T1", "T2"]


def test_a_cycle_with_a_task_added_meanwhile_is_refused():
    draft = run_of(task("T1", phase="A"), task("T2", phase="B"))
    propose(draft, task("T1", phase="A"), task("T2", phase="B"))
    planning.adopt(
        draft,
        "R1",
        plan(task("T3", phase="A", after=("T2",)), task("T2", phase="B", after=("T1",)), task("T1", phase="A")),
    )
    with pytest.raises(Conflict, match="cycle"):
        approve(draft)


@st.composite
def plans(draw):
    names = draw(st.lists(st.sampled_from([f"T{n}" for n in range(1, 7)]), min_size=1, unique=True))
    phases = sorted(draw(st.lists(st.sampled_from("AB"), min_size=len(names), max_size=len(names))))
    return [
        task(
            name,
            phase=phases[n],
            title=draw(st.sampled_from(["one", "other"])),
            after=tuple(draw(st.lists(st.sampled_from(names[:n]), max_size=2, unique=True))) if n else (),
        )
        for n, name in enumerate(names)
    ]


@given(plans(), plans(), st.lists(st.sampled_from(["merge", "begin", "drop", ""]), min_size=6, max_size=6))
def test_any_variation_leaves_merged_work_alone_and_a_plan_that_can_finish(old, new, fates):
    draft = run_of(*old)
    for planned, fate in zip(old, fates, strict=False):
        if fate == "merge":
            merge(draft, planned.id)
        elif fate:
            put(draft, planned.id, stage=Stage.WORKING if fate == "begin" else Stage.DROPPED, started=1.0)
    before = dict(draft.tasks["R1"])
    assert fit(before, plan(*standing(before.values()))).is_empty
    try:
        planning.revised(draft, "R1", plan(*new))
    except Conflict:
        assert draft.tasks["R1"] == before
        return
    after = draft.tasks["R1"]
    assert before.keys() <= after.keys()
    assert all(replace(after[n], position=t.position) == t for n, t in before.items() if t.landed)
    assert [found.position for found in after.values()] == list(range(len(after)))
    assert all(name in after for found in after.values() for name in found.plan.after)
    assert not find_cycle([found.plan for found in after.values() if not found.settled])


def test_the_ceo_neither_loses_an_issue_nor_names_one_to_close():
    def issues(**proposed):
        tasks = tuple(PlannedTask(id=name, title="Reworded", issue=issue) for name, issue in proposed.items())
        kept = keep_issues(Plan(goal="G", tasks=tasks), [PlannedTask(id="I1", title="Imported", issue=1)])
        return [planned.issue for planned in kept.tasks]

    assert issues(i1=None, T2=None) == issues(I1=7, T2=8) == [1, None]
    assert issues(I1=None, T2=1) == [None, 1], "a split may leave the closing to its last part"
