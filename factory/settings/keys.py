"""Keys: those the person has entered, those found elsewhere, and all that must never leave this machine."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from factory.api.tokens import known_tokens
from factory.errors import BadInput, NotFound
from factory.paths import Project
from factory.settings import secret_values, toml_file
from factory.settings.config import is_usable, load_config, provider, provider_names
from factory.settings.key_file import store_key, stored_key, stored_keys
from factory.settings.well_known import WELL_KNOWN


class FoundKey(msgspec.Struct, frozen=True, kw_only=True):
    """An offer, safe to show."""

    provider: str
    source: str  # "$ANTHROPIC_API_KEY", or the path of pi's auth.json
    masked: str = ""
    reason: str = ""  # why it cannot be used; empty if it can


class ProviderLine(msgspec.Struct, frozen=True, kw_only=True):
    """A provider, safe to show."""

    name: str
    api: str
    address: str
    usable: bool
    custom: bool  # it has a block in the config
    masked: str
    source: str  # "stored", "$VARIABLE", or empty where there is no key
    variable: str
    models: tuple[str, ...]


class _Login(msgspec.Struct):
    type: str = ""
    key: str = ""


def mask(value: str) -> str:
    """Enough to tell two long keys apart, and nothing of a short one."""
    return "••••••••" + (value[-4:] if len(value) >= 20 else "") if value else ""


def mask_url(url: str) -> str:
    for secret in sorted(filter(None, secret_values.in_url(url)), key=len, reverse=True):
        url = url.replace(secret, "••••")
    return url


def provider_lines() -> list[ProviderLine]:
    """Those that can be used come first."""
    lines = [
        ProviderLine(
            name=one.name,
            api=one.api,
            address=mask_url(one.base_url),
            usable=is_usable(one),
            custom=one.name in load_config().providers,
            masked=mask(one.key or ""),
            source="stored" if stored_key(one.name) else f"${one.key_variable}" if one.key else "",
            variable=one.key_variable,
            models=one.models,
        )
        for one in map(provider, provider_names())
    ]
    return sorted(lines, key=lambda line: not line.usable)


def found_keys() -> list[FoundKey]:
    return [offer for offer, _ in _offers()]


def import_key(provider: str, source: str | None = None) -> None:
    """Store a found key, so that it also works where the variable is not set, as under systemd."""
    offers = [found for found in _offers() if found[0].provider == provider and source in (None, found[0].source)]
    if not offers:
        raise NotFound(f"No key for {provider} was found in the environment or in pi.")
    offer, key = min(offers, key=lambda found: bool(found[0].reason))
    if offer.reason:
        raise BadInput(f"The {provider} entry in {offer.source} cannot be used. {offer.reason}")
    store_key(provider, key)


def _offers() -> list[tuple[FoundKey, str]]:
    names = provider_names()
    offers = [
        (FoundKey(provider=one.name, source=f"${one.key_variable}", masked=mask(key)), key)
        for one in map(provider, names)
        if (key := os.environ.get(one.key_variable, "").strip())
    ]
    for name, login in _pi_logins().items():
        reason = ""
        if login.type != "api_key":
            reason = "It is a subscription login, and the factory does not hold OAuth tokens. Enter an API key."
        elif not login.key or login.key.startswith("!") or "$" in login.key:
            reason = "pi gets this key from a command or a variable. Enter the key itself."
        elif name not in names:
            reason = f"Add [providers.{name}] with its base_url to the config first."
        offer = FoundKey(provider=name, source=str(_pi_auth()), masked="" if reason else mask(login.key), reason=reason)
        offers.append((offer, login.key))
    return offers


def _pi_auth() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser() / "auth.json"


def _pi_logins() -> dict[str, _Login]:
    with suppress(BadInput, msgspec.DecodeError):  # another program's file: if it cannot be read, it offers nothing
        return msgspec.json.decode(toml_file.read_text(_pi_auth()) or "{}", type=dict[str, _Login])
    return {}


def known_secrets(project: Project) -> dict[str, str]:
    """Each value that the redactor must remove, with its kind. A key that another one overrides still counts."""
    config = load_config()
    variables = {known.key_variable: "provider-key" for known in WELL_KNOWN.values()}
    variables |= {block.api_key_env: "provider-key" for block in config.providers.values()}
    variables |= {forge.token_env: "forge-token" for forge in config.forges.values()}
    addresses = [block.base_url or "" for block in config.providers.values()]
    addresses += [forge.url for forge in config.forges.values()]
    if config.decision_model:
        variables[config.decision_model.api_key_env] = "provider-key"
        addresses.append(config.decision_model.url)

    found = dict.fromkeys(secret_values.in_env_files(project.root), "env-secret")
    found |= {part: "url-secret" for url in addresses for part in secret_values.in_url(url)}
    found |= {part: "alert-url" for url in config.alerts.urls for part in secret_values.in_alert_url(url)}
    found |= {os.environ.get(variable, "").strip(): kind for variable, kind in variables.items()}
    found |= dict.fromkeys(known_tokens(), "api-token")
    for name, key in stored_keys().items():
        found[key] = "forge-token" if name.startswith("forge.") else "provider-key"
    return {value: kind for value, kind in found.items() if secret_values.is_distinctive(value)}
