import os
import time

from factory.api.client import Client
from factory.integrations.todo import make_offer
from factory.policy import planning
from factory.policy.state import Draft
from factory.record import visits
from factory.settings.brakes import set_stop, stops
from factory.views.audit import FLAGS, flags
from factory.views.todo import STORED
from panels.kit import mailbox
from panels.overview.panel import App
from panels.record.panel import App as Record
from tests.panels.seeding import SHOP, plan_of


def leave(project, seconds_ago):
    visits.visit(project)
    os.utime(visits._mark(project), (time.time() - seconds_ago,) * 2)


async def test_home_says_what_happened_since_you_left_and_leads_to_the_digest(seed, drive, project):
    seed.busy()
    leave(project, 3600)
    async with drive(App) as panel:
        await panel.sees("Since you left", "3 merged")
        await panel.press("x")
        assert "Since you left" not in panel.text
        leave(project, 3600)
        await panel.press("j")
        await panel.click("digest")
    async with drive(Record) as panel:
        await panel.sees("since you left", "R1/T3 merged", "waits: D")
        mailbox.leave(project, "record", "search")
        await panel.until(lambda: panel.app.is_typing)
        await panel.type('redis "')
        await panel.sees("R1/T6  answer", "Store sessions in Redis")
        await panel.press("enter", "enter")
        await panel.sees("T6 Sessions")


async def test_what_happens_while_the_person_is_here_is_no_news(seed, drive, project):
    seed.run(plan_of(SHOP))
    leave(project, 60)
    async with drive(App) as panel:
        await panel.sees("Progress")
        seed.now = time.time()
        seed.merge("R1/T1")
        await panel.sees("Completed")
        assert "Since you left" not in panel.text


async def test_a_key_in_another_panel_prolongs_a_visit_but_ends_no_absence(drive, project):
    async with drive(Record) as panel:
        for away, prolonged in ((600, True), (3600, False)):
            leave(project, away)
            await panel.press("j")
            assert (time.time() - visits.last_visit(project) < away) is prolonged


async def test_a_phase_that_was_dropped_gets_no_tick(seed, drive):
    seed.run(plan_of({"Core": ["Orders"], "Docs": ["API guide"]}))
    seed.apply(planning.drop_task, "R1/T2", "")
    async with drive(App) as panel:
        await panel.sees("– Docs  dropped")


async def test_a_flag_is_a_problem_that_can_be_dismissed(seed, drive, project):
    seed.now -= 5 * 3600
    seed.busy()
    found = Client(project).read(flags)[:1]
    seed.apply(Draft.remember, FLAGS, "flags", found)
    async with drive(App) as panel:
        await panel.sees("Problems", "A decision has waited long")
        await panel.click("A decision has waited long")
        await panel.press("x")
        assert panel.posts == [(f"/flags/{found[0].id}/dismiss", None)]


async def test_a_stop_shows_with_no_run_going_and_is_lifted_by_a_click(seed, drive, project):
    seed.run(plan_of({"Docs": ["API guide"]}))
    seed.merge("R1/T1")
    set_stop(project, True, everywhere=True)
    set_stop(project, True, everywhere=False)
    async with drive(App, (160, 30)) as panel:
        await panel.sees("Finished", "because .factory/STOP exists", "all projects")
        await panel.click("lift it")
        await panel.until(lambda: ".factory/STOP" not in panel.text)
        assert len(stops(project)) == 1
        await panel.click("lift it")
        await panel.until(lambda: "Nothing new starts" not in panel.text)
        assert not stops(project)


async def test_home_points_to_the_tasks_that_are_offered(seed, drive, project):
    seed.run(plan_of({"Docs": ["API guide"]}))
    offer = make_offer("Fix the login", "", "inbox.md")
    seed.apply(Draft.remember, STORED, offer.id, offer)
    async with drive(App) as panel:
        await panel.sees("Offered  1 new task")
        await panel.press("end", "enter")
        assert panel.steered == [("go", 7, "board")]


async def test_the_projects_own_decision_is_one_problem_and_names_no_run(seed, drive, project):
    seed.run(plan_of(SHOP))
    seed.run(plan_of(SHOP))
    (project.folder / "mark").unlink(missing_ok=True)
    async with drive(App, (120, 60)) as panel:
        await panel.sees("Problems  1", "◆ This project")


async def test_the_tasks_of_a_plan_that_waits_are_not_called_ready(seed, drive):
    seed.run()
    seed.propose("R1", plan_of(SHOP))
    async with drive(App) as panel:
        await panel.sees("waits for your approval", "proposed")
        assert "ready" not in panel.text
