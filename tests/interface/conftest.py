import sys

import pytest

from factory.doctor import health
from tests.layouts.terminal import MULTIPLEXERS, private_terminal
from tests.stories.harness import KEY


@pytest.fixture(params=MULTIPLEXERS)
def terminal(request, monkeypatch, factory, tmp_path):
    """`terminal.launch()` runs `factory open` in the project, as a person would."""
    monkeypatch.setenv("SCRIPTED_KEY", KEY)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # dozens of processes start
    health.set_up_once(print)
    with private_terminal(request.param, monkeypatch, columns=160, rows=44) as terminal:
        command = [sys.executable, "-P", "-m", "factory", "open", "--on", terminal.on]
        terminal.launch = lambda page=1: terminal.open(factory.project, page=page, command=command)
        yield terminal
    faults = factory.project.folder / "panels.log"
    assert not faults.exists(), faults.read_text()
