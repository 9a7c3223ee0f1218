import re

import pytest

from factory.errors import BadInput
from factory.model.plan import Plan, PlannedTask
from factory.plans.proposal import PROPOSE_PLAN, plan_from_proposal

ROLES = ["developer", "qa"]


def propose(*tasks):
    return plan_from_proposal({"goal": "G", "tasks": [{"title": "a", **task} for task in tasks]}, ROLES)


def test_the_schema_has_the_fields_that_scripts_depend_on():
    task = PROPOSE_PLAN.parameters["properties"]["tasks"]["items"]["properties"]
    assert " ".join(task) == "id title phase role description after files criteria check priority"


def test_harmless_untidiness_is_tidied():
    plan = propose({"id": "T1", "check": None}, {"id": "T2", "title": " b\nc", "role": "QA", "after": ["t1", "T1", ""]})
    tasks = (PlannedTask(id="T1", title="a"), PlannedTask(id="T2", title="b c", role="qa", after=("T1",)))
    assert plan == Plan(goal="G", tasks=tasks)


@pytest.mark.parametrize(
    ("tasks", "reason"),
    [
        ([], "no tasks"),
        ([{}], "missing required field `id`"),
        ([{"id": "T1", "after": "T2"}], "Expected `array`, got `str` - at `$.after`"),
        ([{"id": "T1", "depends_on": ["T2"]}], 'tasks[0] has the unknown field "depends_on"'),
        ([{"id": "../up"}], "cannot name a branch"),
        ([{"id": "T1\nx"}], "cannot name a branch"),
        ([{"id": "CEO"}], "the CEO's own"),
        ([{"id": "T1"}, {"id": "t1"}], "Duplicate id t1"),
        ([{"id": "T1", "after": ["T2"]}, {"id": "T2", "after": ["T1"]}], "cycle"),
        ([{"id": "T1", "check": "a\0"}], "NUL"),
        ([{"id": "T1", "description": "\ud800"}], "Unicode"),
    ],
)
def test_a_bad_proposal_is_refused_with_the_reason(tasks, reason):
    with pytest.raises(BadInput, match=re.escape(reason)):
        propose(*tasks)


@pytest.mark.parametrize("junk", [None, [], {}, {"goal": " ", "tasks": []}, {"goal": "G", "tasks": "[]"}])
def test_junk_is_bad_input(junk):
    with pytest.raises(BadInput, match="goal"):
        plan_from_proposal(junk, ROLES)


def test_several_faults_are_reported_at_once():
    with pytest.raises(BadInput, match=r'(?s)unknown role "ceo".*developer, qa.*unknown dependency "T9"'):
        propose({"id": "T1", "role": "ceo", "after": ["T9"]})


def test_a_variation_keeps_what_it_leaves_unsaid_and_may_come_after_merged_work():
    current = [
        PlannedTask(id="T1", title="Done", phase="Docs"),
        PlannedTask(id="T2", title="Same", phase="Docs", description="Long", issue=7),
        PlannedTask(id="T3", title="Old", phase="Docs", check="make old"),
    ]
    given = [
        {"id": "T3", "title": "New", "phase": "Core"},
        {"id": "t2", "title": "Same", "role": "qa", "after": ["T1"]},
    ]
    plan = plan_from_proposal({"goal": "G", "tasks": given}, ["developer", "qa"], current, {"T1"})
    assert plan.tasks == (
        PlannedTask(id="T3", title="New", phase="Core"),
        current[0],
        PlannedTask(id="T2", title="Same", phase="Docs", role="qa", description="Long", after=("T1",), issue=7),
    )
