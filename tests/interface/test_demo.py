import sys

import pytest

from factory.api.client import Client
from factory.paths import Project
from layouts import interface


@pytest.mark.parametrize("terminal", ["tmux"], indirect=True)
def test_the_demo_opens_the_interface_and_ends_with_its_terminal(terminal, tmp_path):
    terminal.run([sys.executable, "-P", "-m", "factory", "demo"])  # on TUIOS, if that is on PATH
    demo = Project(terminal.wait(lambda: next(tmp_path.glob("factory-demo-*/wordstat-demo"), None)))
    terminal.projects.append(demo)
    terminal.wait_in("left", "wordstat-demo  main")
    assert Client(demo).is_running()
    terminal.hang_up()
    terminal.wait(lambda: not Client(demo).is_running() and not interface.is_open(demo), "the demo to end")
