"""A scratch project on a scripted model, with its own config, for the scripts that measure and stress the factory."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import psutil

from factory import paths
from factory.api.client import Client
from factory.scripted.model import Reply, Request, ScriptedModel
from factory.settings.config import change_config
from factory.settings.project import change_settings


class Rig:
    def __init__(self, home: Path, model: ScriptedModel) -> None:
        self.home, self.model = home, model
        self.project = paths.Project(home / "project")
        self.client = Client(self.project)

    def git(self, *args: str) -> str:
        identity = ("-c", "user.name=Rig", "-c", "user.email=rig@example.invalid")
        return subprocess.check_output(["git", *identity, *args], cwd=self.project.root, text=True).strip()

    def processes(self) -> list[psutil.Process]:
        """Those of this rig alone: each has its scratch folder in its arguments, environment or working folder."""
        marks = (str(self.home), str(self.project.runtime))
        return [
            process
            for process in psutil.process_iter(["cmdline", "environ", "cwd", "exe", "ppid"])
            if process.pid != os.getpid() and process.info["cmdline"]
            if any(mark in str(process.info) for mark in marks)
        ]


def task_of(request: Request) -> str | None:
    return found[1] if (found := re.match(r"Your task is ([\w-]+):", request.messages[0].text)) else None


@contextmanager
def rig(script: Callable[[Request], Reply], settings: Mapping[str, object] = {}) -> Iterator[Rig]:
    """The scratch folder is kept if the block raises."""
    before, home = dict(os.environ), Path(tempfile.mkdtemp(prefix="factory-rig-")).resolve()
    os.environ.update(FACTORY_PROGRAMS=str(paths.programs_dir()), FACTORY_OMA="off", XDG_RUNTIME_DIR=str(home))
    os.environ.update({f"XDG_{name}_HOME": str(home / name.lower()) for name in ("CONFIG", "DATA", "STATE", "CACHE")})
    with ScriptedModel(script) as model:
        made = Rig(home, model)
        paths.write_atomically(made.project.root / "README.md", "# A project\n")
        for command in (("init", "-qb", "main"), ("add", "."), ("commit", "-qm", "Start")):
            made.git(*command)
        made.project.adopt()
        change_config(
            {"providers.local": {"api": "openai-completions", "base_url": model.base_url("openai-completions")}}
        )
        role = {"roles.developer.provider": "local", "roles.developer.model": "scripted"}
        change_settings(made.project, {**role, "project.check": "true", "project.review": [], **settings})
        try:
            yield made
        finally:
            made.client.stop()
            os.environ.clear()
            os.environ.update(before)
    for folder in (home, made.project.runtime):
        shutil.rmtree(folder, ignore_errors=True)
