import sys
from contextlib import nullcontext

import pytest

from factory.settings.config import change_config, config_file, load_config
from factory.settings.key_file import keys_file, store_key, stored_key
from factory.settings.project import change_settings, load_settings
from factory.settings.trial import Trial
from panels.settings.panel import App
from tests.panels.seeding import ROLE

KEY = "made-up-key-0123456789-wxyz"


@pytest.fixture
def ready(project):
    """A provider with a key, which is therefore never asked for its models."""
    change_config({"providers.local.base_url": "http://local.invalid/v1"})
    store_key("local", KEY)
    developer = {"provider": "local", "model": "small-model", "budget": ROLE.budget}
    change_settings(project, {f"roles.developer.{key}": value for key, value in developer.items()})


def developer(project):
    return load_settings(project).role("developer")


async def test_a_change_shows_under_next_task_while_active_tasks_keep_what_they_had(project, seed, drive, ready):
    seed.busy()
    async with drive(App) as panel:
        await panel.press("enter", "enter")
        await panel.type("big-model")
        await panel.press("enter")
        await panel.click("✓ yes")
        await panel.sees("local/big-model")
        await panel.matches("role")
    assert (developer(project).model, developer(project).may_merge) == ("big-model", False)
    assert seed.state.task("R1/T5").role == ROLE


async def test_a_bad_value_stays_in_its_box_and_a_prompt_keeps_its_lines(project, drive, ready):
    async with drive(App) as panel:
        await panel.press("l", "j", "enter")
        await panel.paste("\nBe [bold]brief.")
        await panel.press("ctrl+s", "j", "enter")
        await panel.type("lots")
        await panel.press("enter")
        await panel.sees("must be a number", "lots")
        await panel.press("ctrl+u")
        await panel.type("$2.50")
        await panel.press("enter")
        assert developer(project).budget == 2.5 and developer(project).prompt.endswith("tests.\nBe [bold]brief.")
        await panel.sees("[bold]brief.")
        await panel.press("x")
        assert developer(project).budget is None
        await panel.press("u")
        assert developer(project).budget == 2.5


async def test_a_role_is_added_in_one_step_and_removed(project, drive, ready):
    async with drive(App) as panel:
        await panel.press("X", "a")
        await panel.type("secur")
        await panel.press("enter")
        assert panel.app.menu.key == "roles/security"
        assert panel.toasts == ["Added security. It may not merge, use the network."]
        assert not load_settings(project).roles["security"].may_use_network
        await panel.press("X")
    assert list(load_settings(project).roles) == ["developer", "ceo", "reviewer"]


async def test_a_project_setting_is_changed_and_rolled_back_from_the_history(project, drive, ready):
    async with drive(App) as panel:
        await panel.click("Project")
        await panel.click("criteria, code")
        await panel.press("j", "j", "j", "enter")
        assert load_settings(project).project.review == ()
        await panel.click("History")
        await panel.press("enter", "home", "enter")
        await panel.sees("+ review = []")
        await panel.press("escape", "j", "r")
        await panel.sees("Rolled back to 2")
    assert load_settings(project).project.review == ("criteria", "code")


async def test_a_key_is_entered_tested_and_forgotten_without_being_shown(drive, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "another-made-up-key-from-the-shell")
    async with drive(App) as panel:
        rejected = Trial(provider="openai", model="m", passed=False, detail="openai rejects the key (401)")
        panel.client.replies["/providers/openai/test"] = rejected
        await panel.click("Providers and keys")
        await panel.click("openai ")
        await panel.paste(KEY)
        assert "made-up" not in panel.text
        await panel.press("enter", "t")
        await panel.matches("providers")
        assert stored_key("openai") == KEY and keys_file().stat().st_mode & 0o777 == 0o600
        await panel.press("x", "y")
        await panel.click(" store")
    assert stored_key("openai") is None and stored_key("groq").endswith("shell")


async def test_a_server_is_added_priced_and_removed(drive):
    async with drive(App) as panel:
        await panel.click("Providers and keys")
        await panel.press("enter", "a")
        await panel.type("llm.gateway.invalid/v1/messages")
        await panel.press("enter", "j", "enter", "enter")
        await panel.paste(KEY)
        await panel.press("enter", "enter")
        await panel.click("Set a model's price")
        for text in ("big-1.5", "3 $15"):
            await panel.type(text)
            await panel.press("enter")
        block = load_config().providers["gateway"]
        assert (block.base_url, block.api) == ("https://llm.gateway.invalid", "anthropic-messages")
        assert block.prices["big-1.5"].output == 15
        await panel.press("enter", "j", "j", "j", "j", "enter", "j", "enter")
    assert not load_config().providers and stored_key("gateway") is None


async def test_a_mistake_saved_from_an_editor_is_shown_at_its_line_and_rolled_back(project, drive, ready):
    sound = project.settings_file.read_text()
    async with drive(App) as panel:
        project.settings_file.write_text(sound.replace("budget", "budgit"))
        await panel.sees("A mistake")
        await panel.matches("mistake")
        await panel.press("r")
        await panel.sees("Next task")
    assert project.settings_file.read_text() == sound


async def test_a_mistake_in_the_config_shows_none_of_it_and_opens_in_the_editor(drive, monkeypatch, ready):
    config_file().write_text(f"[providers.local]\nkey = '{KEY}'\n")
    monkeypatch.setenv("VISUAL", f"{sys.executable} -c \"import sys; open(sys.argv[1], 'w')\"")
    monkeypatch.setattr(App, "suspend", lambda app: nullcontext())  # there is no terminal to lend
    async with drive(App) as panel:
        await panel.sees("config.toml, line 2")
        assert KEY not in panel.text
        await panel.press("enter")
        await panel.sees("Next task")


async def test_it_says_what_is_missing_and_how_to_get_it(drive):
    async with drive(App, (200, 50)) as panel:
        await panel.click("Installed")
        await panel.sees("OMA is turned off", "No model provider is set up", "runs pi and the CEO")
