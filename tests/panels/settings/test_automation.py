"""The Alerts and Routines sections."""

from factory.integrations.alerts import Delivery
from factory.policy.state import Draft
from factory.routines.routine import ROUTINES, TEXTS, Kind, Routine
from factory.settings.config import load_config
from panels.settings.panel import App

URL = "json://127.0.0.1/made-up-topic-0123"


async def test_an_alert_service_is_added_unseen_tested_and_removed(drive):
    async with drive(App) as panel:
        panel.app.reveal("alerts")
        await panel.sees("Add a service")
        await panel.press("a")
        await panel.paste(URL)
        assert "made-up-topic" not in panel.text
        await panel.press("enter")
        await panel.sees("json://••••")
        assert load_config().alerts.urls == (URL,)

        panel.client.replies["/alerts/test"] = [Delivery("1 (json)", False, "It could not be reached.")]
        await panel.click("Send a test")
        await panel.sees("✗ 1 (json)  It could not be reached.")
        await panel.matches("alerts")

        await panel.click("json://")
        await panel.press("x", "y")
        assert load_config().alerts.urls == ()


async def test_routines_are_shown_steered_and_added(drive, seed):
    note = "skipped: its last run, R1, has not finished"
    times = {"cron": "0 3 * * 1-5", "zone": "UTC", "due": 1798772400.0}
    seed.run()
    nightly = Routine(id="nightly", kind=Kind.GOAL, summary="Update [b]all[/b]", run="R1", note=note, **times)
    seed.apply(Draft.remember, ROUTINES, "nightly", nightly)
    seed.apply(Draft.remember, TEXTS, "nightly", "The whole goal")
    async with drive(App) as panel:
        panel.app.reveal("routines#nightly")
        await panel.sees("Update [b]all[/b]", "next Fri 01 Jan 03:00", note)
        await panel.matches("routines")
        await panel.press("enter")
        await panel.sees("The whole goal")
        await panel.press("escape", "r", "p", "x", "y")
        assert [path for path, _ in panel.posts] == [f"/routines/nightly/{verb}" for verb in ("run", "pause", "remove")]

        await panel.press("a")
        for typed in ("Weekly", "0 3 *"):
            await panel.type(typed)
            await panel.press("enter")
        await panel.sees("3 fields")
        await panel.type(" * sun")
        await panel.press("enter", "enter")
        await panel.type("Tidy up")
        await panel.press("enter", "enter")
        path, body = panel.posts[-1]
        assert (path, body["name"], body["cron"], body["goal"]) == ("/routines", "weekly", "0 3 * * sun", "Tidy up")
        assert not body["approve"]


async def test_a_adds_what_the_chosen_section_shows_even_from_the_menu(drive):
    async with drive(App) as panel:
        await panel.click("Routines")
        await panel.sees("add a routine")
        assert "add a role" not in panel.text
        await panel.press("a")
        await panel.sees("Its name", "nightly-tidy")
