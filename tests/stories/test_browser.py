"""The interface in headless Chromium, through the real tuios-web, which the test starts itself on loopback."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from factory.integrations import web
from factory.integrations.web_address import choose_address
from layouts import outside, session, steering
from layouts.tuios_socket import call
from tests.layouts.terminal import private_terminal
from tests.stories.harness import until

pytestmark = pytest.mark.skipif(not shutil.which("tuios-web"), reason="tuios-web is not on PATH")
# WebGL in software is slow, and the page does without it.
FLAGS = [
    f"--disable-{part}" for part in ("gpu", "3d-apis", "quic", "background-networking", "component-update", "sync")
]


@contextmanager
def served(project):
    address = web.claim(choose_address("127.0.0.1", 0))
    command = web.server_command(Path(shutil.which("tuios-web")), web.open_session(project), address)

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", address.port)):
            return True

    with subprocess.Popen(command, env=outside.environment(), stdout=subprocess.DEVNULL) as server:
        try:
            until(listens, "tuios-web listening")
            yield address.url
        finally:
            server.kill()


@contextmanager
def browser_at(url):
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if chromium is None:
        pytest.fail("This test needs Chromium on PATH. On Debian: apt-get install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page = browser.new_page(viewport={"width": 1040, "height": 576})
        page.goto(url, timeout=120_000)
        yield page
        browser.close()


def shown(project, panel):
    """The page is a canvas, so its text is read from TUIOS."""
    record = session.read_record(project)
    for keeper in (held[panel] for held in record.pages.values() if panel in held):
        target = {"session": session.session_name(project), "window": keeper.pane}
        return call(record.socket, "capture-pane", target)["content"]
    return ""


def insist(act, holds, what):
    """A page that has just connected drops input, and gives no sign of when it stops doing so."""
    due = 0

    def attempt():
        nonlocal due
        if not (result := holds()) and time.monotonic() > due:
            act()
            due = time.monotonic() + 3
        return result

    until(attempt, what)


def test_a_browser_changes_page_and_answers_a_decision(factory, monkeypatch):
    project = factory.project
    factory.set(developer__may_merge=False)
    factory.run("- Write the file", code=3)
    with private_terminal("tuios", monkeypatch) as terminal:
        # An old tuios-web takes no layout commands, so a terminal is attached to arrange the pages. It gets no input.
        terminal.open(project)
        driver = steering.load(project).driver
        with served(project) as url, browser_at(url) as page:
            page.get_by_text("Connected").first.wait_for(state="attached", timeout=120_000)

            def go(number, panel, text):
                insist(lambda: page.keyboard.press(f"Alt+{number}"), lambda: driver.view().page == number, panel)
                terminal.wait_for_page(project, number)
                until(lambda: text in shown(project, panel), f"{text} showing")

            go(8, "record", "Costs")
            go(1, "inbox", "Write the file")
            insist(lambda: page.mouse.click(750, 400), lambda: terminal.focused(project) == "inbox", "the focus")
            insist(lambda: page.keyboard.press("a"), lambda: factory.task("T1").state != "held", "the approval")
            factory.reaches("T1", "merged")
    assert (factory.root / "T1.txt").exists()
