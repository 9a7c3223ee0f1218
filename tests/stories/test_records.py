from contextlib import closing

from factory.settings.config import change_config
from factory.views.audit import last_flags
from factory.views.search import Hit
from factory.views.todo import offers
from tests.api.outside import Receiver
from tests.stories.harness import KEY, bash, done, until, write


def test_a_jotting_becomes_a_task_that_can_be_searched_summed_up_and_audited(factory):
    factory.steps["T1"] = [bash(f"echo walrus {KEY}"), write("a.txt"), done("Chose tabs over spaces.")]
    inbox = factory.project.folder / "inbox.md"
    inbox.write_text("Ring the bank.\n- [ ] Add the file\n  Keep it short.\n- [ ] add the file.\n- [ ] Never mind\n")
    wanted, unwanted = factory.json("todo")
    assert (wanted["text"], inbox.read_text()) == ("Add the file", "Ring the bank.\n")
    factory.client.post(f"/todo/{unwanted['id']}/dismiss")
    inbox.write_text("- [ ] ADD the file\n  And plain.\n")
    until(lambda: not inbox.read_text(), "the engine taking it by itself")
    assert [offer.details for offer in factory.client.read(offers)] == ["Keep it short.\n\nAnd plain."]
    factory.client.post(f"/todo/{wanted['id']}/accept")
    merged = factory.wait()["tasks"][0]["commit"]
    assert "And plain." in factory.told("T1")[0] and not factory.client.read(offers)

    assert "1 of 1 merged" in (factory.project.folder / "status.md").read_text()
    assert "Chose tabs over spaces." in (factory.project.runs / "R1" / "report.md").read_text()
    found = until(lambda: factory.client.get("/search?text=walrus", list[Hit]), "the engine indexing the conversation")
    assert all(hit.kind == "conversation" and "REDACTED" in hit.text for hit in found)
    assert factory.json("search", "tab")[0]["kind"] == "note"

    factory.git("revert", "--no-edit", merged)
    with closing(factory.client.notices()) as watching:
        next(watching)
        (flag,) = until(lambda: factory.client.read(last_flags), "the auditor's flag")
    summed = factory.json("digest", "--since", "1h")
    assert (summed["merged"], summed["flags"][0]["kind"], summed["waiting"]) == (1, "reverted", [])
    assert summed["cost"] == factory.outcome().cost > 0

    adding = ("routine", "add", "morning", "@monthly", "--digest")
    assert "no alert service" in factory.cli(*adding, code=2).stderr
    with Receiver() as receiver:
        change_config({"alerts.urls": [f"json://{receiver.address}/hook"]})
        factory.cli(*adding)
        factory.client.post("/routines/morning/run")
        alert = until(lambda: receiver.taken("/hook"), "the digest's alert")[0]
    assert alert["title"] == "a project: digest" and "1 merged, 1 problem" in alert["message"]
    assert "undid it" in alert["message"] and "undid it" not in (factory.project.runs / "R1/events.jsonl").read_text()
    assert factory.json("audit", "--dismiss", flag.id) == factory.client.read(last_flags) == []
