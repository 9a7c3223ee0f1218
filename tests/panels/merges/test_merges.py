import json
from contextlib import nullcontext

from factory.errors import Conflict
from factory.programs import install
from factory.settings.config import forge_token, load_config
from factory.views import forge
from panels.merges.connecting import add_forge
from panels.merges.panel import App
from tests.panels.seeding import SHOP, plan_of

HALF = (50, 28)


def waiting(seed):
    seed.run(plan_of({"Shop": SHOP["Endpoints"][:4]}))
    seed.merge("R1/T1")
    seed.hold_for_approval("R1/T2")
    seed.judge("R1/T3")
    seed.start("R1/T4")


async def test_a_waiting_change_shows_its_findings_and_is_approved_or_rejected(seed, drive):
    waiting(seed)
    async with drive(App, HALF) as panel:
        await panel.sees("An empty order sums to 0")
        await panel.matches("waiting")
        await panel.type("xkeep the tests")
        await panel.press("enter", "a", "a", "j", "a")
        answers = [{"choice": "reject", "note": "keep the tests"}, {"choice": "approve", "note": ""}]
        assert panel.posts == [("/decisions/D1", answer) for answer in answers]
        assert "This change does not wait for your approval." in panel.toasts
        await panel.sees("order_totals.py")
        assert "An empty order" not in panel.text


async def test_the_selection_leaves_a_merged_change_unless_the_person_chose_it(seed, drive):
    seed.run(plan_of({"Shop": SHOP["Endpoints"][:3]}))
    seed.merge("R1/T1")
    async with drive(App, HALF) as panel:
        await panel.sees("Merged")
        seed.hold_for_approval("R1/T2")
        await panel.until(lambda: panel.app.list.key == "R1/T2")
        await panel.press("end")
        seed.hold_for_approval("R1/T3")
        await panel.sees("To approve  2")
        assert panel.app.list.key == "R1/T1"


async def test_hunk_gets_the_patch_and_findings_and_our_view_stands_in(seed, drive, tmp_path, monkeypatch):
    waiting(seed)
    hunk = tmp_path / "hunk"
    hunk.write_text(f'#!/bin/sh\ncp "$2" "$4" "{tmp_path}"\n')
    hunk.chmod(0o755)
    installed, find = {"hunk": None}, install.find
    monkeypatch.setattr(install, "find", lambda name: installed[name] if name in installed else find(name))
    async with drive(App, HALF) as panel:
        await panel.press("H")
        assert panel.app.screen.task_key == "R1/T2" and "Hunk is not installed" in panel.toasts[0]
        installed["hunk"], panel.app.suspend = hunk, nullcontext
        await panel.press("escape", "H")
    assert "+    return sum(order.lines)" in (tmp_path / "change.patch").read_text()
    (file,) = json.loads((tmp_path / "findings.json").read_text())["files"]
    assert (file["path"], file["annotations"][0]["newRange"]) == ("refunds.py", [3, 3])


async def test_a_forge_is_added_with_a_masked_token_and_connected(drive, project):
    token = "made-up-" + "t0k" * 8
    async with drive(App, HALF) as panel:
        await panel.sees("No changes yet.", "Press g")
        await panel.press("I")
        assert panel.toasts == ["Connect a forge first: press F."]
        await panel.type("Fhttp://me:pw@forge.invalid")
        await panel.press("enter")
        await panel.sees("no user or token")
        panel.app.screen.box.set_text("http://forge.invalid:3000/")
        await panel.press("enter")
        await panel.paste(token)
        assert "made-up" not in panel.text and "•••" in panel.text
        panel.client.replies["/forge/connect"] = Conflict("It has an origin already.")
        await panel.press("enter", "down", "enter", "enter")
        await panel.sees("It has an origin already.")
    assert panel.posts == [("/forge/connect", {"forge": "forge-invalid", "repo": "a-project", "create": True})]
    assert (load_config().forges["forge-invalid"].url, forge_token("forge-invalid")) == (
        "http://forge.invalid:3000",
        token,
    )
    assert not any(token.encode() in file.read_bytes() for file in project.root.rglob("*") if file.is_file())
    assert forge_token(add_forge("http://forge.invalid:4000")) is None


async def test_pull_requests_show_and_issues_are_imported(seed, drive, monkeypatch):
    waiting(seed)
    url = "http://forge.invalid/me/shop/pulls/7"
    monkeypatch.setattr(
        forge, "pulls", lambda *_: [forge.PullLine(run="R1", task="T2", number=7, url=url, state="open", title="")]
    )
    seed._git("remote", "add", "origin", "http://forge.invalid/me/shop.git")
    add_forge("http://forge.invalid")
    async with drive(App, HALF) as panel:
        await panel.sees("me/shop", "#7 open", url)
        await panel.type("Ibug")
        await panel.press("enter")
        assert panel.posts == [("/forge/import", {"label": "bug"})]
