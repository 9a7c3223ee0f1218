import pytest

from factory.errors import FactoryError
from factory.policy import person
from panels.inbox import panel as inbox
from panels.inbox.panel import App
from panels.kit import mailbox
from tests.panels.seeding import SHOP, plan_of


def answers(panel):
    return [(path.rpartition("/")[2], body["choice"], body["note"]) for path, body in panel.posts]


@pytest.fixture
def failures(seed, monkeypatch):
    """D1 and D2 take the same keys. The grace for a closed decision never runs out."""
    monkeypatch.setattr(inbox, "GRACE", 3600)
    seed.run(plan_of({"Core": ["Refunds", "Totals", "Sessions"]}))
    seed.fail("R1/T1")
    seed.fail("R1/T2")
    return seed


async def test_the_first_decision_to_arrive_is_ready_for_one_key_beside_its_plan(seed, drive):
    seed.run()
    async with drive(App, (50, 30)) as panel:
        await panel.sees("Nothing needs you.")
        seed.propose("R1", plan_of(SHOP))
        await panel.sees("The plan", "T1: Customers")
        await panel.matches("plan")
        await panel.press("a", "a")
        assert answers(panel) == [("D1", "approve", "")]


async def test_each_decision_shows_what_is_needed_to_decide_it(seed, drive):
    seed.broken()
    async with drive(App, (50, 30)) as panel:
        await panel.sees("Decisions needed  4", "sh: 1: pytest: not found", "$0.12")
        await panel.press("j")
        await panel.sees("3+     return sum(order.lines)", "An empty order sums to 0")
        await panel.matches("merge")
        await panel.press("r")
        assert (panel.toasts, panel.posts) == (["This decision has nothing to retry."], [])
        panel.send("x", *"Keep the tests", "enter")
        await panel.until(lambda: answers(panel) == [("D2", "reject", "Keep the tests")])
        await panel.settle()
        await panel.press("end")
        await panel.click("Enter or test a key")
        assert panel.steered == [("go", 4, "settings")]


async def test_a_question_takes_a_key_a_click_or_free_text(seed, drive):
    seed.run(plan_of({"Core": ["One", "Two", "Three"]}))
    for number in (1, 2, 3):
        seed.ask(f"R1/T{number}", f"Question {number}?", (f"Postgres {number}", "Redis"))
    async with drive(App) as panel:
        await panel.press("B")
        await panel.click("Question 2?")
        await panel.click("Postgres 2")
        panel.send("j", "enter", *"Ask again in 1 day", "enter")
        await panel.until(lambda: len(panel.posts) == 3)
        assert answers(panel) == [("D1", "Redis", ""), ("D2", "Postgres 2", ""), ("D3", "Ask again in 1 day", "")]


async def test_a_note_that_did_not_arrive_is_kept_and_can_be_sent_again(failures, drive):
    async with drive(App) as panel:
        panel.client.replies["/decisions/D1"] = FactoryError("The engine went away.")
        panel.send("R", *"Use Decimal", "enter")
        await panel.sees("The engine went away.", "Use Decimal")
        panel.client.replies.clear()
        await panel.press("escape", "R", "enter")
        assert answers(panel) == [("D1", "retry", "Use Decimal")] * 2


async def test_a_key_meant_for_a_decision_that_has_closed_lands_on_nothing(project, failures, drive):
    async with drive(App) as panel:
        failures.apply(person.answer, "D1", "retry")
        await panel.sees("Answered elsewhere")
        await panel.press("r", "i", "r")
        assert panel.posts == []
        await panel.press("j", "r")
        assert answers(panel) == [("D2", "retry", "")]


async def test_a_repeated_key_does_not_answer_the_next_decision(failures, drive):
    async with drive(App) as panel:
        panel.client.replies["/decisions/D1"] = lambda body: failures.apply(person.answer, "D1", body.choice)
        await panel.press("r")
        await panel.sees("You answered: retry")
        await panel.press("r")
        assert len(panel.posts) == 1
        await panel.press("i", "r")
        assert answers(panel) == [("D1", "retry", ""), ("D2", "retry", "")]


async def test_a_plan_that_replaces_the_one_in_view_is_not_approved_by_its_key(seed, drive, monkeypatch):
    monkeypatch.setattr(inbox, "GRACE", 3600)
    seed.run()
    seed.propose("R1", plan_of(SHOP))
    async with drive(App) as panel:
        seed.propose("R1", plan_of({"": ["Something else", "And more"]}))
        await panel.sees("A plan of 2 tasks")
        await panel.press("a")
        assert panel.posts == []


async def test_arrivals_and_other_closings_leave_the_selection_alone(project, failures, drive):
    async with drive(App) as panel:
        mailbox.leave(project, "inbox", "D2")
        await panel.until(lambda: panel.app.list.key == "D2")
        failures.apply(person.answer, "D1", "drop")
        failures.fail("R1/T3")
        await panel.sees("T3 Sessions")
        await panel.press("r")
        assert answers(panel) == [("D2", "retry", "")]


async def test_the_note_of_a_closed_decision_gives_way_to_the_empty_state(seed, drive, monkeypatch):
    monkeypatch.setattr(inbox, "GRACE", 0.01)
    seed.run()
    seed.propose("R1", plan_of(SHOP))
    async with drive(App) as panel:
        seed.apply(person.answer, "D1", "approve")
        await panel.sees("Nothing needs you.")


async def test_a_project_from_elsewhere_is_shown_with_its_powers_and_accepted_by_one_key(seed, drive, project):
    seed.run()
    project.settings_file.write_text('[project]\ncheck = "make everything"\n')
    (project.folder / "mark").unlink(missing_ok=True)
    async with drive(App, (70, 30)) as panel:
        await panel.sees("Decisions needed  1", "was not made on this machine", "make everything", "1 needs you")
        await panel.press("a")
        assert answers(panel) == [("D0", "accept", "")]


async def test_a_waiting_variation_says_what_it_would_do_now_that_work_has_gone_on(seed, drive):
    seed.run(plan_of({"Docs": ["API guide", "Changelog", "Tutorial"]}))
    seed.propose("R1", plan_of({"Docs": ["API guide", "Changelog"]}))
    async with drive(App, (100, 40)) as panel:
        await panel.sees("The plan")
        assert "Work has gone on" not in panel.text
        seed.now += 60
        seed.start("R1/T3")
        await panel.sees("Work has gone on", "It has begun", "As it was proposed, at")
