import time

import pytest

from factory.api.client import Client
from factory.errors import BadInput
from factory.policy import person
from factory.reports.digest import as_lines
from factory.reports.notes import notes
from factory.reports.status import status
from factory.views.digest import digest, digest_since, read_since
from tests.panels.seeding import Seed, plan_of


@pytest.fixture
def client(project):
    seed = Seed(project)
    seed.now -= 3 * 86400
    seed.run(plan_of({"Core": ["Old", "New <b>", "Refunds", "Sessions"]}))
    seed.merge("R1/T1")
    seed.now += 3 * 86400
    seed.merge("R1/T2")
    seed.fail("R1/T3")
    seed.ask("R1/T4")
    seed.apply(person.answer, "D2", "Redis")
    seed.charge("R1/T4", 0.04)
    return Client(project)


def test_a_digest_holds_only_what_happened_since(client):
    head, *lines = as_lines(client.read(digest), 50)
    assert head.endswith(": 1 merged, 2 problems, 1 decision waits, $0.70")
    assert "- R1/T4 answered: D2 question: Redis" in lines and not any("Old" in line for line in lines)
    assert client.read(digest, "1 Week").merged == 2
    later = client.read(digest_since, time.time() + 5)
    assert (later.cost, later.has_news, len(later.waiting)) == (0, False, 1)


@pytest.mark.parametrize("typed", ["soon", "01/02/2027", "-3d", "9999-01-01", ""])
def test_an_unclear_time_is_refused(project, typed):
    with pytest.raises(BadInput):
        Client(project).read(read_since, typed)


def test_the_report_notes_problems_answers_and_hand_offs(client):
    text = client.read(notes, "R1")
    assert "R1/T3 sent back: test_refund: expected 12.50" in text
    assert "Redis or Postgres?\n  - Answer: Redis" in text
    assert "### T2: New \\<b>\n\n```\nAdded new__b_.py.\n```" in text


def test_the_status_says_what_is_needed_and_where_each_task_is(client):
    text = client.read(status)
    assert "## Decisions needed\n\n- D1 (R1/T3)" in text and "### Stopped\n\n- T3 Refunds: failed" in text
