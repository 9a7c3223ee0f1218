"""The real command, multiplexer, panels, engine and pi together. Only the model is scripted."""

import psutil
import pytest

from factory.programs.install import find
from layouts import session, steering
from layouts.pages import PAGES, find_page
from tests.layouts.terminal import has_ended
from tests.stories.harness import Gate, ask, bash, done, write

pytestmark = pytest.mark.timeout(900)
PLAN = """\
# Paint the shed
### T1: Choose a colour
### T2: Sand the door
"""
# Words that each content shows while T1 and T2 are being worked on, and that its neighbours do not.
SIGNS = {
    "overview": "Progress",
    "inbox": "Decisions needed",
    "plan": "written by you",
    "ceo": "direct a change",
    "workers": "slot 2",
    "slot1": "T1",
    "slot2": "T2",
    "slot3": "This slot is free.",
    "settings": "Active now",
    "documents": "README.md",
    "merges": "into main",
    "lazygit": "Commits",
    "board": "Sand the door",
    "tuxedo": "Sand the door",
    "record": "task.started",
    "btop": "proc",
    "shell": "",
}


class Held(Gate):
    """Stays shut for the whole journey, however slow the machine."""

    def __call__(self, request):
        self.reached.set()
        self.opened.wait()
        return self.then


def see(terminal, project, page, **signs):
    """Waits until the page shows, with each of its contents in its own part of the screen."""
    page = find_page(page)
    slots = {slot: c for slot, c in page.slots.items() if c not in ("lazygit", "tuxedo", "btop") or find(c)}
    terminal.wait_for_page(project, page.number)
    for slot, content in slots.items():
        terminal.wait_in(slot if len(slots) > 1 else "full", signs.get(content, SIGNS[content]))


def program_in(project, page, content):
    return next(iter(session.read_record(project).pages[page][content].process.children()), None)


def focus_moves(terminal, project, content):
    terminal.wait(lambda: terminal.focused(project) == content, f"the focus to be in {content}")


def test_a_run_begun_unseen_goes_on_through_every_page_a_reset_a_refresh_and_a_restart(terminal, factory):
    project, gates = factory.project, {task: Held(write(f"{task}.txt")) for task in ("T1", "T2")}
    factory.steps = {task: [gate] for task, gate in gates.items()}
    factory.start(PLAN)
    for gate in gates.values():
        gate.wait()
    engine = factory.outcome().engine_pid
    workers = {task: factory.pis()[f"R1-{task}"][0] for task in gates}

    terminal.launch()
    see(terminal, project, 1)
    for page in (*PAGES[1:], PAGES[0]):
        terminal.switch_page(project, page.number)
        see(terminal, project, page.number)
    for page in PAGES[1:]:
        terminal.press(str(page.number))
        see(terminal, project, page.number)
    factory.cli("go", "record")
    see(terminal, project, 8)
    terminal.press("1")
    see(terminal, project, 1)

    killed, spared = program_in(project, 1, "inbox"), program_in(project, 1, "overview")
    killed.kill()
    terminal.wait_for("Inbox has ended")
    terminal.wait(lambda: session.read_record(project).pages[1]["inbox"].is_waiting)
    factory.cli("refresh")
    see(terminal, project, 1)
    assert program_in(project, 1, "inbox") != killed and program_in(project, 1, "overview") == spared
    focus_moves(terminal, project, "overview")

    with session.lock(project):
        arrangement = steering.load(project)
        driver, pages = arrangement.driver, arrangement.record.pages
        driver.remove(pages[1]["inbox"].pane)
        driver.move(pages[3]["slot1"].pane, 1)
        driver.add(3, ["/bin/sh"])
    terminal.wait(lambda: not terminal.find("Decisions needed"), "the wreck to show")
    factory.cli("reset")
    terminal.wait(lambda: has_ended(spared.pid), "the old panels to end")
    see(terminal, project, 1)
    terminal.switch_page(project, 3)
    see(terminal, project, 3)

    terminal.stop_multiplexer(project)
    terminal.launch()
    see(terminal, project, 1)
    assert factory.outcome().engine_pid == engine
    assert all(pi.is_running() and pi.status() != psutil.STATUS_ZOMBIE for pi in workers.values())
    assert [len(factory.requests(task)) for task in gates] == [1, 1]

    terminal.hang_up()
    for gate in gates.values():
        gate.open()
    assert [task["state"] for task in factory.wait()["tasks"]] == ["merged", "merged"]


def test_a_person_answers_interrupts_corrects_and_reopens_a_worker(terminal, factory):
    project, later = factory.project, Gate(ask("Which finish?", "Matt", "Gloss"))
    factory.steps["T1"] = [
        ask("Which colour?", "Crimson", "Teal"),
        later,
        bash("sleep 900"),
        write("shed.txt", "teal gloss\n"),
    ]
    factory.steps["T2"] = [write("door.txt"), done("The door is smooth."), done("The finest grade.")]
    terminal.launch()
    terminal.wait_in("left", "Esc leave the box")
    terminal.paste(PLAN)
    terminal.wait_in("left", "### T2")
    terminal.press("Enter")
    terminal.wait_in("right", "Which colour?")
    focus_moves(terminal, project, "overview")

    # Answered in pi, the question leaves the inbox.
    terminal.wait_in("left", "? keys")
    terminal.press("3")
    terminal.wait_for_page(project, 3)
    terminal.wait_in("top-left", "asks: Which colour?")
    terminal.wait_in("top-right", "→ Crimson")
    terminal.press("Tab")
    focus_moves(terminal, project, "slot1")
    terminal.press("Down")
    terminal.wait_in("top-right", "→ Teal")
    terminal.press("Enter")
    later.wait()
    assert "Teal" in factory.requests("T1")[-1].messages[-1].text
    terminal.switch_page(project, 1)
    terminal.wait_in("right", "Nothing needs you.")

    # Answered by a click in the inbox, it leaves pi.
    later.open()
    terminal.click_until("B Gloss", lambda: len(factory.requests("T1")) == 3)
    assert "Gloss" in factory.requests("T1")[-1].messages[-1].text
    terminal.switch_page(project, 3)
    terminal.wait_in("top-left", "running sleep 900")
    terminal.wait_in("top-right", "sleep 900")
    assert not terminal.find("Type another answer")

    focus_moves(terminal, project, "slot1")
    terminal.press("Escape")
    terminal.wait_in("top-left", "interrupted  r continue")
    terminal.type("Stop waiting and paint")
    terminal.wait_in("top-right", "Stop waiting and paint")
    terminal.press("Enter")
    factory.reaches("T1", "merged")
    assert "Stop waiting and paint" in factory.told("T1")
    assert factory.git("show", "main:shed.txt") == "teal gloss"

    # A finished task's pi has ended. Its conversation comes back in a slot, and goes on.
    factory.reaches("T2", "merged")
    terminal.wait_in("bottom-left", "This slot is free.")
    terminal.wait(lambda: not factory.pis()["R1-T2"], "its pi to end")
    terminal.wait_in("top-left", "Nobody is working")
    terminal.click_until("✓ T2 Sand", lambda: terminal.find("▌✓ T2") and terminal.focused(project) == "workers")
    terminal.press("w")
    terminal.wait_for("The door is smooth.")
    terminal.wait(lambda: terminal.focused(project) in ("slot1", "slot2"), "the focus to follow")
    terminal.type("Which sandpaper?")
    terminal.wait_for("Which sandpaper?")
    terminal.press("Enter")
    terminal.wait_for("The finest grade.")
