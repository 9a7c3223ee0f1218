"""The scratch project, with made-up secrets on every way into a conversation."""

import os
import random
from pathlib import Path
from typing import get_args

from factory.git.command import git_sync
from factory.model.agent import Api
from factory.paths import Project
from factory.redaction.canaries import Canary, make_canaries, make_keys, make_registered
from factory.scripted.model import ScriptedModel
from factory.settings.config import change_config
from factory.settings.project import change_settings

APIS: tuple[Api, ...] = get_args(Api)
WAYS_IN = ("goal", "instructions", "file", "output", "diff", "arguments", "check", "correction", "resume")
MODEL = "scripted"
_SURROUNDINGS = ("({}),", "<{}>.", "\x1b[31m{}\x1b[0m")


class Planting:
    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.canaries = make_canaries(seed)
        dice = random.Random(seed)
        # The keys in use are never planted, so one that turns up anywhere got there through the factory.
        self.keys = {api: Canary(f"{api} key", key := dice.randbytes(20).hex(), key, True) for api in APIS}
        self._registered = {canary.name: canary.secret for canary in make_registered(seed)}
        self.env_file = f"SHOP_PASSWORD='{self._registered['env-password']}'\n"

    def through(self, way: str) -> dict[str, Canary]:
        """Each canary by the marker that stands before it."""
        canaries = list(self.canaries)
        if way == "file":
            keys = make_keys(self._seed)
            canaries += [Canary(key.name, key.secret, form.format(key.text)) for key in keys for form in _SURROUNDINGS]
        return {marker(way, number): canary for number, canary in enumerate(canaries)}

    def text(self, way: str) -> str:
        return "".join(f"{mark}\n{canary.text}\n" for mark, canary in self.through(way).items()) + "That is all.\n"

    def make_project(self, root: Path, model: ScriptedModel) -> Project:
        """Also writes the config and sets the keys, so this process must have scratch folders for both."""
        root.mkdir()
        files = {"AGENTS.md": "instructions", **{f"{way}.txt": way for way in ("file", "output", "diff", "check")}}
        for name, way in files.items():
            (root / name).write_text(self.text(way))
        (root / ".gitignore").write_text(".env\n")
        (root / ".env").write_text(self.env_file)
        identity = ("-c", "user.name=X1", "-c", "user.email=x1@example.invalid")
        for command in (("init", "-qb", "main"), ("add", "."), (*identity, "commit", "-qm", "Start")):
            git_sync(root, *command)

        os.environ.update(X1_SPARE=self._registered["provider-key"], X1_FORGE=self._registered["gitea-token"])
        config: dict[str, object] = {
            "providers.spare": {"base_url": model.url, "api_key_env": "X1_SPARE"},
            "forges.spare": {"url": model.url, "token_env": "X1_FORGE"},
        }
        settings: dict[str, object] = {"project.check": "true", "project.review": [], "project.planner": "ceo"}
        settings |= {"project.workers": len(APIS), "roles.developer": {"provider": APIS[0], "model": MODEL}}
        for number, api in enumerate(APIS):
            os.environ[variable := f"X1_KEY_{number}"] = self.keys[api].secret
            prices = {MODEL: {"input": 0.0, "output": 0.0}}
            block = {"api": api, "base_url": model.base_url(api), "api_key_env": variable, "prices": prices}
            config[f"providers.{api}"] = block
            settings[f"roles.{api}"] = {"provider": api, "model": MODEL, "description": "Speaks one wire format."}
        change_config(config)
        change_settings(project := Project(root), settings)
        return project


def marker(way: str, number: int = 0) -> str:
    return f"({way} {number})"
