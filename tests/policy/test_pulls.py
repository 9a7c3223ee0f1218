import pytest
from msgspec.structs import replace

from factory.integrations.gitea import wording
from factory.model.decision import Kind
from factory.model.plan import PlannedTask
from factory.model.pull import TaskPull
from factory.model.run import Run
from factory.model.settings import Settings
from factory.model.task import Candidate, Stage, Task
from factory.model.verdict import Verdict
from factory.policy import pulls
from factory.policy.schedule import advance
from factory.policy.state import Draft, State

TASK = Task(run="R1", plan=PlannedTask(id="T1", title="One"), position=0, started=1.0, base="base", commit="own")
PULL = TaskPull(branch="b", title="One", number=1, base="own", commit="rebased")
PASSED = Candidate(behind=None, onto="tip", commit="rebased", verdict=Verdict.PASS)


def draft_with(**changes):
    draft = Draft(State(), 2.0)
    draft.put_run(Run(id="R1", goal="Goal", branch="main", settings=Settings(), admitted=True))
    draft.put(TASK, **changes)
    return draft


@pytest.mark.parametrize(
    ("onto", "merged_as", "verdict"),
    [("tip", "rebased", Verdict.PASS), ("tip", "squashed", None), ("", "rebased", None)],
)
def test_only_the_commit_that_passed_on_the_tip_counts_as_checked(onto, merged_as, verdict):
    draft = draft_with(stage=Stage.HELD, verdict=Verdict.PASS)
    pulls.merged_there(draft, TASK.key, replace(PULL, onto=onto), merged_as, PULL.commit)
    task = draft.task(TASK.key)
    assert (task.stage, task.landed, task.verdict) == (Stage.MERGED, (merged_as,), verdict)


def test_work_done_since_a_merge_by_hand_still_goes_through_the_queue():
    draft = draft_with(stage=Stage.QUEUED, commit="newer", candidate=PASSED)
    pulls.merged_there(draft, TASK.key, PULL, "squashed", PULL.commit)
    task = draft.task(TASK.key)
    assert (task.stage, task.commit, task.landed, task.candidate) == (Stage.QUEUED, "newer", ("squashed",), None)


@pytest.mark.parametrize(("head", "mixed"), [("rebased", False), ("a colleague's", True)])
def test_a_merge_that_brought_other_commits_along_is_noted_for_a_revert(head, mixed):
    draft = draft_with(stage=Stage.HELD)
    pulls.merged_there(draft, TASK.key, PULL, "last", head)
    assert ((pulls.MIXED, TASK.key, True) in draft.facts) is mixed


def test_a_comment_takes_a_task_that_is_about_to_merge_back_to_its_worker():
    draft = draft_with(stage=Stage.QUEUED, candidate=PASSED)
    pulls.commented(draft, TASK.key, PULL, ["Wait."])
    advance(draft)
    assert (draft.task(TASK.key).stage, [m.text for m in draft.messages.values()]) == (Stage.WORKING, ["Wait."])


def test_a_comment_does_not_answer_a_question_that_the_worker_put_to_the_person():
    draft = draft_with(stage=Stage.WORKING)
    draft.ask(draft.task(TASK.key), Kind.QUESTION, "Delete the old table?", ("yes", "no"))
    pulls.commented(draft, TASK.key, PULL, ["Yes, this looks right."])
    assert [decision.text for decision in draft.decisions.values()] == ["Delete the old table?"]
    assert [(m.text, m.answer) for m in draft.messages.values()] == [("Yes, this looks right.", "")]


def test_a_comment_read_as_its_task_is_dropped_starts_no_worker():
    draft = draft_with(stage=Stage.DROPPED)
    pulls.commented(draft, TASK.key, PULL, ["Wait."])
    advance(draft)
    assert draft.task(TASK.key).stage is Stage.DROPPED


def test_nothing_but_a_merge_shows_a_success():
    tasks = (replace(TASK, stage=stage, verdict=Verdict.PASS, reason="Why") for stage in Stage)
    assert {status.verdict for task in tasks if (status := pulls.status_of(task))} == {None}


def test_a_plans_text_stays_text_on_a_pull_request():
    text = "fixes #3 @admin <img src=x> ![a](b)"
    plan = PlannedTask(id="T1", title=f"WIP:\n{text}", description=text, criteria=(text,), issue=7)
    task = replace(TASK, plan=plan, handoff=text)
    body = wording.body(task, [], "$0.10")
    assert not any(live in body for live in ("#3", "@admin", "<img", "![")) and "for #7" in body
    assert wording.title(task).startswith("T1: WIP: fixes") and "#3" not in wording.title(task)
