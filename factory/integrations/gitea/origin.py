"""Which configured forge a project's origin is on."""

from pathlib import Path

from factory.git.command import git_sync
from factory.integrations.gitea.remote import Remote, match_remote
from factory.integrations.gitea.values import ForgeRefused
from factory.settings.config import config_file, forge_token, load_config


def read_origin(root: Path) -> str:
    return git_sync(root, "remote", "get-url", "origin", ok=(0, 2, 128)).strip()


def find_remote(root: Path) -> Remote | None:
    forges = {name: forge.url for name, forge in load_config().forges.items()}
    return match_remote(read_origin(root), forges) if forges else None


def require_token(forge: str) -> str:
    if token := forge_token(forge):
        return token
    if variable := load_config().forges[forge].token_env:
        raise ForgeRefused(f"The forge {forge} has no token. Set {variable}, or enter one on the Settings page.")
    raise ForgeRefused(f"The forge {forge} has no token. Set token_env under [forges.{forge}] in {config_file()}.")
