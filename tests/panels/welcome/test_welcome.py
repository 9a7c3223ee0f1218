import json
import shutil
import subprocess

from textual.widgets import Input

from factory.paths import Project
from factory.settings.config import change_config, config_file, load_config
from factory.settings.key_file import keys_file, store_key, stored_key
from factory.settings.project import load_settings
from factory.settings.trial import Trial
from panels.kit.input_box import InputBox
from panels.kit.panel import Panel
from panels.welcome.needs import is_needed
from panels.welcome.screen import Welcome
from tests.settings.servers import listing_server

KEY = "made-up-key-0123456789-wxyz"
NARROW = (55, 28)


class Home(Panel):
    NAME = "overview"

    def body(self):
        yield InputBox("The goal box")

    def read(self, record):
        pass

    def show(self, data):
        pass

    def reveal(self, what):
        self.revealed = what

    def on_mount(self):
        self.open(Welcome(self.project))


def answers(passed=True, detail="It answered."):
    return lambda body: Trial(provider="", model=body.model, passed=passed, detail=detail)


def test_it_is_needed_until_there_is_a_model_and_a_repository(project):
    assert is_needed(project)
    store_key("anthropic", KEY)
    assert not is_needed(project)
    shutil.rmtree(project.root / ".git")
    assert is_needed(project)
    config_file().write_text("[providers")
    assert not is_needed(project)


async def test_it_leads_from_nothing_to_the_goal_box(project, drive):
    shutil.rmtree(project.root / ".git")
    (project.root / "go.mod").write_text("module shop\n")
    (project.root / "config.go").write_text(f'var key = "{KEY}"\n')
    async with drive(Home, NARROW) as panel:
        panel.client.replies["/providers/anthropic/test"] = answers()
        await panel.matches("provider")
        await panel.press("enter")
        await panel.paste(f"\n{KEY}\r\n")
        assert "•" * len(KEY) in panel.text and "wxyz" not in panel.text
        await panel.press("enter", "down", "enter")
        await panel.sees("✓ It answered.", "go test ./...")
        await panel.press("enter", "enter")
        await panel.sees("Left out config.go: holds a secret")
        await panel.matches("ready")
        await panel.press("enter")
        assert not panel.app.screen.is_modal and panel.app.revealed == "goal"
    settings = load_settings(project)
    assert (settings.role("ceo").model, settings.project.check) == ("claude-opus-5-6", "go test ./...")
    assert stored_key("anthropic") == KEY and keys_file().stat().st_mode & 0o777 == 0o600
    assert not is_needed(project)


async def test_a_key_in_pi_is_offered_and_a_rejected_one_can_be_replaced(project, drive, private_home, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(private_home))
    logins = {"openai": {"type": "oauth"}, "groq": {"type": "api_key", "key": KEY}}
    (private_home / "auth.json").write_text(json.dumps(logins))
    async with drive(Home, NARROW) as panel:
        panel.client.replies["/providers/groq/test"] = answers(False, "groq rejects the key (401)")
        await panel.type("unusable")
        await panel.press("enter")
        await panel.sees("subscription login")
        await panel.press("ctrl+u")
        await panel.click("groq  ••••••••wxyz")
        await panel.press("enter")
        await panel.sees("✗ groq rejects the key (401)")
        assert stored_key("groq") == KEY and not project.settings_file.exists()
        await panel.click("Enter another key")
        await panel.type("two words")
        await panel.press("enter")
        await panel.sees("That is not a key")
        await panel.press("escape")
        assert panel.app.screen.query_one(Input).value == ""
        await panel.click("Keep it anyway")
        await panel.sees("No tests were found")
    assert load_settings(project).role("developer").provider == "groq"


async def test_a_local_server_lists_its_models_and_existing_work_can_be_taken_over(project, drive):
    (project.root / "shop.c").touch()
    subprocess.run(["git", "add", "shop.c"], cwd=project.root, check=True)
    with listing_server(["tiny-coder"]) as address:
        async with drive(Home, NARROW) as panel:
            panel.client.replies["/providers/local/test"] = answers()
            await panel.click("A local or other server")
            await panel.type(f"{address}/v1/chat/completions")
            await panel.press("enter", "enter", "enter", "enter")
            await panel.click("tiny-coder")
            await panel.press("j", "enter")
            await panel.type("make test")
            await panel.press("enter", "j", "enter")
            await panel.type("Finish it")
            await panel.press("enter")
            assert panel.posts[-1] == ("/takeover", {"note": "Finish it"}) and not panel.app.screen.is_modal
    assert load_config().providers["local"].base_url == f"http://{address}/v1"
    assert load_settings(project).project.check == "make test"


async def test_it_skips_what_is_done_and_leaving_changes_nothing(project, drive):
    change_config(
        {"providers.own.base_url": "http://own.invalid/v1", "providers.own.prices.m": {"input": 0, "output": 0}}
    )
    shutil.rmtree(project.root / ".git")
    async with drive(Home, NARROW) as panel:
        await panel.sees("✓ Provider  ✓ Model  ● Check")
        await panel.pilot.click(offset=(0, 27))
        await panel.press("enter")
        await panel.sees("Start a git repository?")
        await panel.press("escape", "escape")
        assert not panel.app.screen.is_modal
    assert not (project.root / ".git").exists() and not project.settings_file.exists()


async def test_in_the_home_folder_it_starts_a_project_elsewhere(project, drive, monkeypatch):
    shutil.rmtree(project.root / ".git")
    monkeypatch.setenv("HOME", str(project.root))
    async with drive(Home, NARROW) as panel:
        await panel.sees("holds all your files")
        await panel.type("~/shop")
        await panel.press("enter")
        ((verb, other),) = panel.steered
    assert (verb, other.id) == ("switch_to", Project(project.root / "shop").id)
    assert (other.root / ".git").is_dir() and not (project.root / ".git").exists()
