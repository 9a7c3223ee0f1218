"""The Team and Answers sections, and the palette's steering commands."""

from factory.policy import notes, person
from factory.settings.brakes import stops
from factory.settings.project import load_settings
from factory.settings.trial import TRIAL_ROLE
from panels.board.panel import App as Board
from panels.settings.panel import App
from tests.panels.seeding import plan_of


async def choose(panel, command, *typed):
    await panel.press(":")
    for text in (command, *typed):
        await panel.type(text)
        await panel.press("enter")


async def test_the_team_shows_its_figures_and_an_answer_is_recorded_and_forgotten(drive, seed):
    seed.run(plan_of({"Core": ["Customers", "Orders", "Sessions"]}))
    seed.merge("R1/T1")
    seed.fail("R1/T2")
    seed.ask("R1/T3")
    seed.apply(person.answer, "D2", "Redis [b]")
    seed.charge("/", None, TRIAL_ROLE)
    async with drive(App) as panel:
        panel.app.reveal("team")
        await panel.sees("at work on R1/T3", "local/small-model  1/3 merged · 50% passed first time", "$0.54")
        assert TRIAL_ROLE not in panel.text
        panel.app.reveal("answers#D2")
        await panel.sees("Store sessions in Redis or Postgres?", "Redis [b]")
        await panel.press("r", "enter", "x", "y")
        assert panel.posts == [("/decision-records", {"choice": "D2", "why": ""}), ("/answers/D2/forget", None)]


async def test_the_palette_steers_a_task_sets_the_brakes_and_shows_notes(drive, seed, project):
    seed.run(plan_of({"Core": ["Customers"]}))
    seed.apply(notes.leave, "R1/T1", "ceo", "The plan lacks a migration")
    async with drive(Board) as panel:
        await panel.click("Customers")
        await choose(panel, "priority", "3")
        await choose(panel, "revert", "Too early")
        assert panel.posts == [
            ("/runs/R1/tasks/T1/priority", {"priority": 3}),
            ("/runs/R1/tasks/T1/revert", {"note": "Too early"}),
        ]
        await choose(panel, "STOP all")
        await choose(panel, "daily cap", "12.5")
        assert (len(stops(project)), load_settings(project).project.daily_cap) == (1, 12.5)
        await choose(panel, "lift all")
        await choose(panel, "daily cap", "")
        assert (stops(project), load_settings(project).project.daily_cap) == ([], None)
        await choose(panel, "notes")
        await panel.sees("R1/T1 → ceo", "unread", "The plan lacks a migration")
