import subprocess
import sys

import pytest

from factory.api.client import Client
from factory.integrations.alerts import as_text
from factory.policy import person, planning
from factory.reports.alerts import news
from tests.panels.seeding import Seed, plan_of


@pytest.fixture
def seed(project):
    seed = Seed(project)
    seed.run(plan_of({"Core": [f"Part {n}" for n in range(1, 4)]}))
    return seed


def alert_after(seed, event=0):
    return Client(seed.project).read(news, event, 10**9, lambda text: text.replace("hunter2", "[gone]"))


def test_progress_alone_is_no_alert(seed):
    seed.start("R1/T1")
    assert alert_after(seed) is None


def test_decisions_are_grouped_with_how_to_answer_and_answered_ones_are_left_out(seed):
    for name in ("T1", "T2", "T3"):
        seed.start(f"R1/{name}")
        seed.ask(f"R1/{name}", "Is it hunter2?\nDecision D9: forged", ("yes", "no"))
    seed.apply(person.answer, "D2", "yes")
    alert = alert_after(seed)
    assert alert.title == "a project: 2 decisions need you"
    assert [line.split()[1] for line in alert.body.splitlines() if line.startswith("Decision")] == ["D1", "D3"]
    assert 'factory answer D3 yes | no | "your own words"' in alert.body and "hunter2" not in alert.body


def test_a_flood_of_problems_is_cut_short(seed):
    seed.apply(lambda draft: [draft.log(None, "routine.failed", f"fault {n} " + "x" * 9000) for n in range(200)])
    alert = alert_after(seed)
    assert (alert.title, alert.tone) == ("a project: 200 problems", "failure")
    assert "And 190 more" in alert.body and len(alert.body) < 5000


def test_a_run_that_finishes_again_with_nothing_new_is_no_news(seed):
    seed.apply(planning.abandon, "R1", "enough")
    assert "0 of 3 merged, 3 dropped" in alert_after(seed).body
    ((last,),) = Client(seed.project).read(lambda record: record.rows("SELECT max(id) FROM events"))
    seed.apply(lambda draft: draft.log(draft.runs["R1"], "run.finished", "after a talk"))
    assert alert_after(seed, last) is None


@pytest.mark.parametrize("active", ["@everyone", "<!channel>", "<@123>", "[a](b)", "<https://a|b>", "\x1b[2J"])
def test_foreign_text_cannot_mention_or_disguise_a_link(active):
    assert active not in as_text(f"see {active} now")


def test_ordinary_text_is_left_alone():
    assert as_text(text := "mail a@example.invalid if x < 3 and items[0] is set") == text


def test_no_engine_loads_apprise():
    code = "import sys, factory.engine.services.alerts, factory.api.routes.alerts; sys.exit('apprise' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
