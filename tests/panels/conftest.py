"""Fixtures for every panel's tests.

async def test_something(seed, drive):
    seed.busy()
    async with drive(App) as panel:
        await panel.press("j", "s")
        assert panel.posts == [("/runs/R1/tasks/T5/interrupt", None)]
"""

from contextlib import asynccontextmanager

import pytest

from factory.api.notices import Changed
from layouts import interface
from tests.panels.driving import Driver, StandInClient
from tests.panels.seeding import Seed


@pytest.fixture
def seed(project):
    return Seed(project)


@pytest.fixture
def steered(monkeypatch):
    """What panels asked of the multiplexer, such as ("go", 1, "inbox")."""
    calls = []
    for verb in ("go", "focus_next", "refresh", "reset", "close", "switch_to"):
        monkeypatch.setattr(interface, verb, lambda project, *rest, verb=verb: calls.append((verb, *rest)))
    return calls


@pytest.fixture
def drive(project, seed, steered, request):
    """Give `client=Client(project)` for the real engine."""

    @asynccontextmanager
    async def driving(kind, size=(100, 30), client=None):
        stand_in = StandInClient(project)
        seed.listeners.append(lambda: stand_in.push(Changed()))
        app = kind(project, client or stand_in)
        try:
            async with app.run_test(size=size) as pilot:
                driver = Driver(app, pilot, steered, request.path)
                await driver.settle()
                yield driver
                assert not app.faults, app.faults[0]
        finally:
            stand_in.push(None)

    return driving
