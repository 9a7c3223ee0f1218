"""The private file of keys that the person has entered."""

import os
from pathlib import Path

import msgspec

from factory import paths
from factory.errors import BadInput
from factory.settings import toml_file


def keys_file() -> Path:
    return paths.config_dir() / "keys.json"


def stored_keys() -> dict[str, str]:
    try:
        return msgspec.json.decode(toml_file.read_text(keys_file()) or "{}", type=dict[str, str])
    except msgspec.DecodeError:
        raise BadInput(f"{keys_file()} is damaged. Mend or remove it, then enter the keys again.") from None


def stored_key(name: str) -> str | None:
    return stored_keys().get(name)


def find_key(name: str, variable: str) -> str | None:
    """A stored key wins over the environment."""
    return stored_key(name) or os.environ.get(variable, "").strip() or None


def store_key(name: str, value: str) -> None:
    """`name` is a provider's, "forge.NAME" or "decision_model"."""
    value = value.strip().strip("\"'")
    if not value:
        raise BadInput(f"The key for {name} is empty.")
    if len(value) > 8192 or not (value.isascii() and value.isprintable()) or " " in value:
        raise BadInput(f"That is not a key for {name}: it has spaces or unusual characters, or is too long.")
    with toml_file.locked(paths.config_dir()):
        _write(stored_keys() | {name: value})


def forget_key(name: str) -> None:
    with toml_file.locked(paths.config_dir()):
        keys = stored_keys()
        if keys.pop(name, None) is not None:
            _write(keys)


def _write(keys: dict[str, str]) -> None:
    paths.write_atomically(keys_file(), msgspec.json.format(msgspec.json.encode(keys)).decode() + "\n", 0o600)
