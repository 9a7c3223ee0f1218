"""Ready-made roles."""

import tomllib
from functools import cache
from pathlib import Path

import msgspec

from factory.model.settings import Role


@cache
def catalogue() -> dict[str, Role]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, Role])
