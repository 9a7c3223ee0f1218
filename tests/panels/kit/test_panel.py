import subprocess
import sys
import threading

import pytest

from factory.api.notices import Changed, Leaving
from factory.errors import BadInput
from factory.policy import person, work
from factory.views.outcome import outcome
from panels.kit import mailbox
from panels.kit.actions import action
from panels.kit.input_box import InputBox
from panels.kit.lines import LineList
from panels.kit.panel import Panel
from panels.kit.rows import Row
from panels.kit.theme import mark
from tests.panels.seeding import plan_of


class Tasks(Panel):
    NAME = "board"

    def body(self):
        self.list, self.box = LineList("No tasks yet."), InputBox("Say something", draft="say")
        self.reads, self.revealed = 0, []
        yield from (self.list, self.box)

    def read(self, record):
        self.reads += 1
        return outcome(record)

    def show(self, data):
        rows = [Row([mark(t.state), f" {t.id} {t.title}"], key=t.id, task=f"{data.run}/{t.id}") for t in data.tasks]
        self.list.set_rows(rows)

    def reveal(self, what):
        self.revealed.append(what)

    def on_input_box_sent(self, event):
        self.post("/say", {"text": event.text}, sent=event)

    @action("b", "Break")
    def break_down(self):
        raise ZeroDivisionError

    @action("u", "Never", unless=lambda app: "It is Sunday.")
    def never(self):
        raise AssertionError


@pytest.fixture
def two_tasks(seed):
    seed.run(plan_of({"Core": ["Refunds", "Totals"]}))
    return seed


async def test_global_keys_and_clicks_steer_the_multiplexer_and_leave_a_request(project, drive):
    async with drive(Tasks, (120, 20)) as panel:
        await panel.press("3", "i", "g", "c", "/")
        await panel.click("Record")
        assert panel.steered == [
            ("go", 3),
            ("go", 1, "inbox"),
            ("go", 1, "overview"),
            ("go", 2, "ceo"),
            ("go", 8, "record"),
            ("go", 8),
        ]
    asked = [mailbox.take(project, name) for name in ("inbox", "overview", "ceo", "record", "record")]
    assert asked == ["", "goal", "say", "search", None]


async def test_a_request_reaches_a_panel_whether_or_not_it_has_started(project, drive):
    mailbox.leave(project, "board", "early")
    async with drive(Tasks) as panel:
        await panel.press("?")
        mailbox.leave(project, "board", "late")
        await panel.until(lambda: panel.app.revealed == ["early", "late"])
        assert not panel.app.screen.is_modal


async def test_tab_goes_through_the_sections_and_on_into_the_next_pane(drive):
    async with drive(Tasks) as panel:
        await panel.press("tab")
        assert (panel.app.focused, panel.steered) == (panel.app.box, [])
        await panel.press("tab")
        assert (panel.app.focused, panel.steered) == (panel.app.list, [("focus_next",)])


async def test_neither_a_stray_key_nor_an_error_closes_a_panel(project, drive):
    async with drive(Tasks) as panel:
        await panel.press("q", "ctrl+q", "ctrl+c", "ctrl+d", "ctrl+p", "escape", "u")
        assert panel.toasts == ["It is Sunday."]
        panel.send("b")
        await panel.pilot.pause()
        assert "ZeroDivisionError" in panel.toasts[-1] and panel.app.faults.pop()
        assert "break_down" in (project.folder / "panels.log").read_text()
        await panel.press("2")
        assert panel.steered == [("go", 2)]


def test_an_action_cannot_take_a_key_of_the_multiplexer():
    with pytest.raises(ValueError, match="multiplexer"):
        action("ctrl+p", "Palette")


async def test_the_palette_and_the_help_list_the_declared_actions(two_tasks, drive):
    async with drive(Tasks, (70, 50)) as panel:
        await panel.press("?")
        await panel.sees("Break", "Interrupt its worker", "1–9")
        await panel.press("end")
        await panel.sees("6 Alt+6     Git", "Revert the merged task")
        await panel.press("escape")
        await panel.type(":never")
        await panel.sees("Never · It is Sunday.")
        await panel.press("escape")
        panel.send(*":interrupt", "enter")
        await panel.until(lambda: panel.posts == [("/runs/R1/tasks/T1/interrupt", None)])


async def test_the_theme_is_shared_between_panels_and_remembered(drive):
    class Other(Tasks):
        NAME = "record"

    async with drive(Tasks) as panel, drive(Other) as other:
        panel.send(*":light", "enter")
        await other.until(lambda: other.app.theme == "light")
    async with drive(Tasks) as later:
        assert later.app.theme == "light"


async def test_task_keys_show_the_story_verdict_and_diff_and_one_escape_leaves(two_tasks, drive):
    two_tasks.hold_for_approval("R1/T2")
    async with drive(Tasks, (60, 24)) as panel:
        await panel.click("T2 Totals", times=2)
        await panel.sees("The worker's note", "Added totals.py.")
        await panel.press("v")
        await panel.sees("Check pass", "$ pytest -q", "41 passed")
        await panel.press("d")
        await panel.sees("def total")
        await panel.matches("diff")
        await panel.press("escape")
        assert not panel.app.screen.is_modal


async def test_watch_goes_to_the_slot_that_the_engine_chose_and_drop_asks_first(two_tasks, drive):
    async with drive(Tasks) as panel:
        panel.client.replies["/runs/R1/tasks/T1/watch"] = 2
        await panel.click("watch")
        assert panel.steered == [("go", "Workers", "slot2")]
        await panel.press("j", "x", "escape")
        assert len(panel.posts) == 1
        panel.send("x", *"old", "enter")
        await panel.until(lambda: panel.posts[-1] == ("/runs/R1/tasks/T2/drop", {"note": "old"}))


async def test_a_message_to_a_worker_shows_as_queued_and_then_delivered(two_tasks, drive):
    two_tasks.start("R1/T1")
    async with drive(Tasks) as panel:
        panel.client.replies["/messages"] = lambda body: two_tasks.apply(person.say, body.to, body.text)
        panel.send("t", *"Use 2 decimalz", "backspace", "s", "enter")
        await panel.sees("Use 2 decimals", "queued", "after its present step")
        await panel.click("Interrupt it")
        assert panel.posts[-1] == ("/runs/R1/tasks/T1/interrupt", None)
        await panel.press("t")  # the pilot's click also counts as one beside the sheet
        two_tasks.apply(work.delivered, list(two_tasks.state.messages)[-1])
        await panel.sees("delivered")
        assert panel.steered == []


async def test_typed_text_survives_a_refusal_and_a_restart(project, drive):
    async with drive(Tasks) as panel:
        panel.client.replies["/say"] = BadInput("[red]Not now[/red]")
        await panel.press("tab")
        await panel.paste("one\r\ntwo\x1b[31m")
        await panel.press("ctrl+j", "3", "enter")
        assert (panel.toasts, panel.app.box.text) == (["[red]Not now[/red]"], "one\ntwo\n3")
    assert (project.folder / "drafts" / "say").stat().st_mode & 0o077 == 0
    async with drive(Tasks) as panel:
        await panel.press("tab", "enter")
        assert (panel.posts, panel.app.box.text) == ([("/say", {"text": "one\ntwo\n3"})], "")
    assert not list((project.folder / "drafts").iterdir())


async def test_text_is_sent_once_and_what_is_typed_meanwhile_is_kept(drive):
    taken = threading.Event()
    async with drive(Tasks) as panel:
        panel.client.replies["/say"] = lambda body: taken.wait(60)
        panel.send("tab", "a", "enter", "enter", "b")
        await panel.until(lambda: panel.app.box.text == "ab")
        taken.set()
        await panel.settle()
        assert (panel.posts, panel.app.box.text) == ([("/say", {"text": "a"})], "b")


async def test_a_burst_of_changes_costs_a_few_reads(seed, drive):
    async with drive(Tasks) as panel:
        await panel.sees("No tasks yet.")
        for _ in range(300):
            panel.client.push(Changed())
        seed.run(plan_of({"": ["Late"]}))
        await panel.sees("T1 Late")
        assert panel.app.reads < 60


async def test_a_lost_engine_is_started_again_but_a_stopped_one_is_not(drive):
    async with drive(Tasks) as panel:
        panel.client.push(None)
        await panel.until(lambda: panel.client.connections == [True, True])
        await panel.until(lambda: not panel.app.trouble)
        panel.client.push(Leaving())
        panel.client.push(None)
        await panel.sees("engine stopped")
        await panel.press("tab", "a", "enter")
        await panel.until(lambda: panel.client.connections == [True, True, False])


async def test_a_damaged_record_is_reported(project, drive):
    project.database.write_text("This is no database. " * 100)
    async with drive(Tasks) as panel:
        assert len(panel.toasts) == 1 and "cannot be read" in panel.toasts[0]


async def test_libraries_find_an_encoding_on_the_streams_of_a_running_panel(drive):
    async with drive(Tasks):
        assert sys.stdout.encoding == sys.stderr.encoding == "utf-8"


def test_home_starts_without_the_heavy_libraries():
    code = "import sys, panels.overview.panel, panels.inbox.panel; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pydantic", "httpx", "aiohttp", "libtmux", "factory.engine", "textual.widgets._data_table"}
