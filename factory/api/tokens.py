"""What callers from outside must know. Each comes from a variable, or else from a private file made on first use."""

import os
from pathlib import Path
from typing import NamedTuple

from factory import paths
from factory.errors import BadInput
from factory.settings import toml_file


class Token(NamedTuple):
    variable: str
    name: str

    @property
    def file(self) -> Path:
        return paths.config_dir() / self.name

    @property
    def given(self) -> str:
        return os.environ.get(self.variable, "").strip()

    @property
    def stored(self) -> str:
        return toml_file.read_text(self.file).strip()

    @property
    def source(self) -> str:
        return f"${self.variable}" if self.given else str(self.file)

    def require(self) -> str:
        if not self.given:
            with toml_file.locked(paths.config_dir()):
                if not self.stored:
                    paths.write_atomically(self.file, os.urandom(32).hex() + "\n", 0o600)
                elif self.file.stat().st_mode & 0o077:
                    self.file.chmod(0o600)
        value = self.given or self.stored
        if len(value) > 1000 or not (value.isascii() and value.isprintable()) or " " in value:
            raise BadInput(f"{self.source} must be one word of at most 1,000 ASCII characters.")
        return value


API_TOKEN = Token("FACTORY_API_TOKEN", "api-token")
WEBHOOK_SECRET = Token("FACTORY_WEBHOOK_SECRET", "webhook-secret")
WEB_PASSWORD = Token("", "web-password")  # from no variable: tuios-web reads the file


def known_tokens() -> list[str]:
    return [
        value for token in (API_TOKEN, WEBHOOK_SECRET, WEB_PASSWORD) for value in (token.given, token.stored) if value
    ]
