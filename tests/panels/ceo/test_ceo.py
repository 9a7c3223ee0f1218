from factory.api.notices import Live
from factory.errors import FactoryError
from factory.policy import ceo, person, work
from panels.ceo.panel import PAGE, App
from panels.kit import mailbox
from tests.panels.seeding import SHOP, plan_of

HALF = (50, 28)


async def test_a_message_is_queued_then_delivered_and_its_reply_streams(seed, drive):
    async with drive(App, HALF) as panel:
        await panel.matches("empty")
        panel.client.replies["/messages"] = lambda body: seed.apply(person.say, body.to, body.text)
        await panel.click("What are you waiting for?")
        await panel.press("enter")
        await panel.sees("○ queued")
        assert panel.posts == [("/messages", {"to": "ceo", "text": "What are you waiting for?"})]
        assert panel.app.box.text == ""

        seed.apply(work.delivered, "M1")
        await panel.sees("✓ delivered", "● thinking")
        panel.client.push(Live(doing={"ceo": "replying"}, ceo_reply="For [bold]T2\x1b[2J"))
        await panel.sees("For [bold]T2▍")
        panel.client.push(Live())
        await panel.sees("● thinking", "For [bold]T2▍")
        seed.apply(ceo.replied, "M1", "For T2, whose check is still running on the latest work.")
        seed.apply(ceo.announce, "R1 has finished.", "3 of 3 tasks merged.")
        await panel.sees("idle", "3 of 3 tasks merged.")
        await panel.matches("talk")


async def test_a_refused_message_stays_in_the_box(drive):
    async with drive(App, HALF) as panel:
        panel.client.replies["/messages"] = FactoryError("The engine cannot start.")
        await panel.type("Add a task")
        await panel.press("enter")
        await panel.sees("The engine cannot start.", "Add a task")


async def test_typing_never_approves_but_a_key_outside_the_box_or_a_click_does(seed, drive):
    seed.propose(seed.run(), plan_of(SHOP))
    async with drive(App, HALF) as panel:
        await panel.press("tab")
        await panel.type("add a task")
        assert (panel.posts, panel.steered) == ([], [("focus_next",)])
        await panel.sees("Esc, then a approve")
        await panel.press("escape", "o")
        await panel.sees("The plan of R1")
        await panel.press("escape", "a")
        await panel.click("reject")
        await panel.press("enter")
        assert [(path, body["choice"]) for path, body in panel.posts] == [
            ("/decisions/D1", "approve"),
            ("/decisions/D1", "reject"),
        ]


async def test_a_long_history_is_bounded_and_c_lands_in_the_box_at_its_end(project, seed, drive):
    def talk(draft):
        for number in range(PAGE + 5):
            ceo.announce(draft, f"Report {number}.", "All is well.")

    seed.apply(talk)
    async with drive(App, HALF) as panel:
        await panel.sees(f"Report {PAGE + 4}.")
        await panel.press("pageup")
        assert f"Report {PAGE + 4}." not in panel.text
        await panel.press("escape", "home")
        await panel.sees("earlier messages", "Report 5.")
        await panel.press("e")
        await panel.sees("Report 4.", "Report 5.")
        mailbox.leave(project, "ceo", "say")
        await panel.sees(f"Report {PAGE + 4}.")
        await panel.type("1 more")
        assert panel.app.box.text == "1 more"
        seed.propose(seed.run(), plan_of(SHOP))
        await panel.sees("a approve")
        seed.apply(ceo.announce, "Still in view.", "Although the banner took some room.")
        await panel.sees("took some room")
