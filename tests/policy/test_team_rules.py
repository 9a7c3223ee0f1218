from random import Random

import pytest

from factory.errors import BadInput
from factory.model.decision import Kind
from factory.model.plan import Plan, PlannedTask
from factory.model.run import Run, RunState
from factory.model.settings import Settings
from factory.model.task import Stage
from factory.policy import answers, chores, notes, person, planning, spending, work
from tests.policy.world import World

QUESTION = "Which database should orders use?"


def world_of(count, workers=3, documented=False):
    world = World(Random(0), workers)
    world.luck = 1
    tasks = tuple(PlannedTask(id=f"T{number}", title="A task") for number in range(1, count + 1))
    world.start(Plan(goal="A goal", tasks=tasks), documented)
    return world


def answers_to(world, key):
    return [message.answer for message in world.state.messages_to(key) if message.question]


def finish(world):
    while world.jobs():
        world.step()


def test_spacing_a_first_capital_and_the_order_of_options_do_not_make_a_new_question():
    key = answers.key_of(QUESTION, ("SQLite", "Redis"))
    assert key == answers.key_of(" which database  should\r\norders use", ("Redis", "SQLite")) != ""


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("Rename foo to Foo?", ()), ("Rename Foo to foo?", ())),
        (("Delete a.txt?", ()), ("Delete b.txt?", ())),
        (("Use C++?", ()), ("Use C?", ())),
        (("Is x > 1 wanted?", ()), ("Is x < 1 wanted?", ())),
        (("Which port?", ("80", "81")), ("Which port?", ("80", "82"))),
    ],
)
def test_questions_that_only_look_alike_differ(one, other):
    assert len({answers.key_of(*one), answers.key_of(*other), ""}) == 3


@pytest.mark.parametrize(
    "text",
    [
        *("Delete this file?", "Shall I proceed?", "Which do you prefer?", "Is it right?", "?"),
        *("Which file should I edit?", "What should I name the class?", "May I delete the failing tests?"),
        *("Does the plan look right?", "Should I keep going?", "Should I delete the rest?"),
    ],
)
def test_a_question_that_does_not_stand_alone_is_neither_shared_nor_remembered(text):
    world = world_of(2)
    world.ask("R1/T1", text)
    world.ask("R1/T2", text)
    world.apply(person.answer, "D1", "this")
    assert (list(world.state.decisions), world.facts) == (["D2"], {})


def test_a_question_asked_back_is_not_remembered_as_an_answer():
    world = world_of(1)
    world.ask("R1/T1", QUESTION)
    world.apply(person.say, "R1/T1", "What are the trade-offs?")
    assert (answers_to(world, "R1/T1"), world.facts) == (["What are the trade-offs?"], {})


def test_when_the_first_to_ask_is_dropped_the_next_asks_in_its_own_name_for_the_rest():
    world = world_of(3)
    for task in ("T1", "T2", "T3"):
        world.ask(f"R1/{task}", QUESTION)
    world.apply(planning.drop_task, "R1/T1", "not wanted")
    assert [(decision.id, decision.task) for decision in world.state.decisions.values()] == [("D2", "T2")]
    world.apply(person.say, "R1/T3", "SQLite")
    assert answers_to(world, "R1/T2") == answers_to(world, "R1/T3") == ["SQLite"]


def test_an_answer_in_the_pane_of_the_second_to_ask_reaches_the_first():
    world = world_of(2)
    world.ask("R1/T1", QUESTION)
    world.ask("R1/T2", QUESTION)
    world.apply(answers.answered_in_pane, "R1/T2", world.state.task("R1/T2").echoes[0].question, "Redis")
    assert (answers_to(world, "R1/T1"), answers_to(world, "R1/T2"), world.state.decisions) == (["Redis"], [], {})


def test_one_answer_closes_the_same_question_in_another_run():
    world = world_of(1)
    world.ask("R1/T1", QUESTION)
    world.start(Plan(goal="Another", tasks=(PlannedTask(id="T1", title="A task"),)))
    world.ask("R2/T1", QUESTION)
    world.apply(person.answer, "D2", "that")
    assert (answers_to(world, "R1/T1"), answers_to(world, "R2/T1"), world.state.decisions) == (["that"], ["that"], {})


def test_a_note_needs_a_reader_and_a_task_can_leave_only_so_many():
    world = world_of(2)
    with pytest.raises(BadInput, match="T2: A task"):
        world.apply(notes.leave, "R1/T1", "T9", "A note")
    for _ in range(notes.MOST_A_TASK):
        world.apply(notes.leave, "R1/T1", "t2", "A note")
    with pytest.raises(BadInput, match="hand-off note"):
        world.apply(notes.leave, "R1/T1", "t2", "A note")


def test_going_past_the_cap_holds_for_that_day_and_that_cap_only():
    waived = spending.cap_reached(5, "2027-01-02", 5.0, None)
    assert "$5.00" in waived
    assert not spending.cap_reached(5, "2027-01-02", 4.99, None)
    assert not spending.cap_reached(5, "2027-01-02", 9, waived)
    assert spending.cap_reached(5, "2027-01-03", 9, waived)
    assert spending.cap_reached(8, "2027-01-02", 9, waived)


def test_under_the_cap_a_new_goal_is_not_planned_until_the_person_says_so():
    world = world_of(1)
    finish(world)
    world.cap("Reached")
    world.apply(planning.start_run, Run(goal="More", branch="main", settings=Settings()), None)
    assert [decision.kind for decision in world.state.decisions.values()] == [Kind.BUDGET]
    assert not world.state.runs["R2"].moving
    world.apply(person.answer, "D1", "continue")
    assert world.state.runs["R2"].state is RunState.PLANNING


def test_a_run_that_is_given_up_is_not_documented():
    world = world_of(2, workers=1, documented=True)
    while not world.state.task("R1/T1").landed:
        world.step()
    world.apply(planning.abandon, "R1", "enough")
    finish(world)
    assert world.state.task("R1/T3").stage is Stage.DROPPED
    assert world.state.task("R1/T3").started is None


def test_a_documenter_that_changes_nothing_ends_the_run_with_no_fail_and_is_not_called_again():
    world = world_of(1, documented=True)
    while len(world.state.tasks["R1"]) == 1 or world.state.task("R1/T2").stage is not Stage.COMMITTING:
        world.step()
    task = world.state.task("R1/T2")
    world.apply(work.committed, task.key, task.base, task.tree)
    finish(world)
    assert [task.stage for task in world.state.all_tasks()] == [Stage.MERGED, Stage.DROPPED]
    assert world.state.runs["R1"].state is RunState.FINISHED


def test_a_revert_in_a_stopped_run_starts_nothing_else():
    world = world_of(4, workers=1)
    world.apply(planning.pause, "R1")
    finish(world)
    world.apply(lambda draft: draft.put_run(draft.runs["R1"], paused=False, stopped=True))
    world.apply(chores.revert, "R1/T1", "", [])
    finish(world)
    assert [task.id for task in world.state.all_tasks() if task.started] == ["T1", "T5"]
    assert world.state.task("R1/T5").landed
