import json

import pytest

from factory.errors import BadInput
from factory.paths import Project
from factory.settings.config import change_config
from factory.settings.key_file import keys_file, store_key, stored_key
from factory.settings.keys import found_keys, import_key, known_secrets, mask


def test_a_pasted_key_is_trimmed_and_stored_privately():
    store_key("forge.home", ' "made-up-token"\n')
    assert stored_key("forge.home") == "made-up-token"
    assert keys_file().stat().st_mode & 0o777 == 0o600
    with pytest.raises(BadInput, match="not a key"):
        store_key("openai", "made-up\nX-Header: 1")


def test_a_mask_shows_nothing_of_a_short_key():
    assert (mask("made-up-1234"), mask("made-up-and-much-longer-1234")) == ("••••••••", "••••••••1234")


def test_keys_are_offered_from_the_environment_and_pi_but_logins_are_not(private_home, monkeypatch):
    monkeypatch.delenv("PI_CODING_AGENT_DIR", raising=False)
    monkeypatch.setenv("GROQ_API_KEY", "made-up-groq")
    auth = private_home / ".pi/agent/auth.json"
    auth.parent.mkdir(parents=True)
    logins = {
        "openai": {"type": "api_key", "key": "made-up-openai"},
        "anthropic": {"type": "oauth", "access": "made-up-access"},
        "xai": {"type": "api_key", "key": "!pass show xai"},
    }
    auth.write_text(json.dumps(logins))
    usable = {found.provider: not found.reason for found in found_keys()}
    assert usable == {"groq": True, "openai": True, "anthropic": False, "xai": False}
    assert "made-up" not in repr(found_keys())
    import_key("openai")
    assert stored_key("openai") == "made-up-openai"
    with pytest.raises(BadInput, match="OAuth"):
        import_key("anthropic")


def test_every_configured_secret_is_known(tmp_path, monkeypatch):
    urls = ["tgram://123456789:MadeUpBotToken42/7", "mailto://me:made%40up@mail.example.invalid/notifications"]
    change_config({"forges.home": {"url": "http://127.0.0.1:3000", "token_env": "FORGE"}, "alerts.urls": urls})
    for name in ("FORGE", "OPENAI_API_KEY", "FACTORY_API_TOKEN"):
        monkeypatch.setenv(name, f"made-up-{name}")
    store_key("openai", "made-up-stored")
    store_key("local", "ollama")
    assert known_secrets(Project(tmp_path)) == {
        "made-up-FORGE": "forge-token",
        "made-up-OPENAI_API_KEY": "provider-key",
        "made-up-stored": "provider-key",
        "made-up-FACTORY_API_TOKEN": "api-token",
        **dict.fromkeys([*urls, "MadeUpBotToken42", "made%40up", "made@up"], "alert-url"),
    }


@pytest.mark.parametrize(
    ("line", "secrets"),
    [
        ("DB_PASSWORD=hunter2", {"hunter2"}),
        ("export db_pass = 'sunshine' # weak", {"sunshine"}),
        ("PIN=123456", {"123456"}),
        ("SMTP_PASSWORD=correct horse", {"correct horse"}),
        ('SECRET_KEY="made\\"up"', {'made"up', 'made\\"up'}),
        ('API_TOKEN="never-closed', {"never-closed"}),
        ("# OLD_TOKEN=made-up-old", {"made-up-old"}),
        ("DATABASE_URL=postgres://app:made%21up@db:5432/app", {"made%21up", "made!up"}),
        ("UNNAMED=a1b2c3d4e5f6a7b8c9d0e1", {"a1b2c3d4e5f6a7b8c9d0e1"}),
        ("DEBUG=true\nPORT=543210\nHOST=db.example.invalid\nMODEL=some-model-4-5-20260101", set()),
        ("DB_PASSWORD=postgres\nSECRET=changeme\nAPI_KEY=your-key-here\nTOKEN=${OTHER}\nPASSWORD=", set()),
        ("TOKEN_TTL=864000\nMAX_TOKENS=128000\nSORT_KEY=created_at\nKEY_FILE=certs/a.pem\nAUTH_HOST=auth.local", set()),
    ],
)
def test_env_entries_count_if_they_look_secret(tmp_path, line, secrets):
    (tmp_path / ".env").write_bytes(f"\ufeff{line}\n".replace("\n", "\r\n").encode())
    assert set(known_secrets(Project(tmp_path))) == secrets


def test_env_files_are_found_in_sub_folders_and_reread_but_examples_are_not(tmp_path):
    (tmp_path / "apps/web").mkdir(parents=True)
    (tmp_path / ".env").mkdir()  # a virtual environment
    (tmp_path / ".env.example").write_text("TOKEN=made-up-example")
    (tmp_path / "apps/web/.env.local").write_text("TOKEN=made-up-1")
    assert set(known_secrets(Project(tmp_path))) == {"made-up-1"}
    (tmp_path / "apps/web/.env.local").write_text("TOKEN=made-up-2")
    (tmp_path / ".env.production").write_text("TOKEN=made-up-3")
    assert set(known_secrets(Project(tmp_path))) == {"made-up-2", "made-up-3"}
