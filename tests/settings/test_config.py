import pytest

from factory.errors import BadInput
from factory.model.settings import Role
from factory.model.usage import Price
from factory.settings.config import (
    change_config,
    choose_alternative,
    choose_model,
    config_file,
    load_config,
    provider,
)
from factory.settings.key_file import forget_key, store_key

LOCAL = """[providers.local]  # mine
base_url = "http://127.0.0.1:8080/v1/"
api_key_env = "LOCAL_KEY"
prices.my-model = { input = 3.0, output = 15 }
"""


def write(text):
    config_file().parent.mkdir(parents=True, exist_ok=True)
    config_file().write_text(text)


def chosen(**role):
    one, model = choose_model(Role(**role))
    return one.name, model


def test_a_stored_key_wins_over_the_environment_and_is_never_printed(monkeypatch):
    write(LOCAL)
    monkeypatch.setenv("LOCAL_KEY", "made-up-env\n")
    store_key("local", "made-up-stored")
    local = provider("local")
    assert (local.base_url, local.key) == ("http://127.0.0.1:8080/v1", "made-up-stored")
    assert local.prices == {"my-model": Price(input=3, output=15)}
    assert "made-up" not in repr(local)
    forget_key("local")
    assert provider("local").key == "made-up-env"


def test_a_key_alone_is_enough_for_a_well_known_provider(monkeypatch):
    with pytest.raises(BadInput, match="No model provider is set up"):
        chosen()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    assert chosen() == ("anthropic", provider("anthropic").models[0])
    with pytest.raises(BadInput, match="Set OPENAI_API_KEY"):
        chosen(model="gpt-x")
    with pytest.raises(BadInput, match='Did you mean "anthropic"'):
        chosen(provider="antropic")


def test_the_provider_is_inferred_only_when_one_is_possible(monkeypatch):
    write(LOCAL)
    assert chosen() == ("local", "my-model")
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    assert chosen(model="org/other") == ("local", "org/other")
    assert chosen(model="openai/gpt-x") == ("openai", "gpt-x")
    assert chosen(provider="local", model="openai/gpt-x") == ("local", "openai/gpt-x")
    with pytest.raises(BadInput, match='Set provider = "local" or "openai"'):
        chosen(model="gpt-x")
    role = Role(model="my-model")
    assert [choose_alternative(role, entry)[0].name for entry in ("gpt-x", "openai/gpt-x")] == ["local", "openai"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LOCAL + 'api_key = "sk-made-up"', ':5: .*Did you mean "api_key_env"'),
        (LOCAL.replace("LOCAL_KEY", "sk-made-up"), ":3: .*name of an environment variable"),
        (LOCAL.replace("http://", "made-up@"), ":2: .*starting with http"),
        (LOCAL + "prices.m = { input = 1 }", ":5: .*needs output"),
        (LOCAL + "prices.gpt-4.1 = { input = 1, output = 2 }", ":5: .*in quotes"),
        (LOCAL + "api = 'openai'", ':5: .*"openai-completions"'),
        ("[providers.antropic]", ':1: .*needs base_url. Did you mean "anthropic"'),
        ("[alerts]\nurls = 'json://made-up'", ":2: .*a list in square brackets"),
    ],
)
def test_a_fault_is_located_and_repeats_no_value(text, message):
    write(text)
    with pytest.raises(BadInput, match=f"config.toml{message}") as caught:
        load_config()
    assert "made-up" not in str(caught.value)


def test_a_change_is_private_and_keeps_comments_and_links(tmp_path):
    write(LOCAL)
    real = config_file().rename(tmp_path / "dotfile.toml")
    config_file().symlink_to(real)
    change_config({'providers.local.prices."m-4.1"': Price(input=1, output=2), "web.enabled": True})
    assert load_config().web.enabled and set(provider("local").prices) == {"my-model", "m-4.1"}
    assert config_file().is_symlink() and "# mine" in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o600
