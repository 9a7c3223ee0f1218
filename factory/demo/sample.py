"""Makes the demo's project. It has a config folder of its own, so the person's providers and keys play no part."""

import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from factory.demo.script import script
from factory.paths import Project, config_dir, write_atomically
from factory.projects.adoption import start_repository
from factory.settings.config import change_config
from factory.settings.project import change_settings

PROVIDER, MODEL = "demo", "scripted"


def make_sample(pause: float) -> Project:
    """From here on, this process and all that it starts use the demo's config."""
    home = Path(tempfile.mkdtemp(prefix="factory-demo-"))
    os.environ["FACTORY_CONFIG"] = str(home / "config")
    write_atomically(config_dir() / "demo", str(pause))
    point_at("http://127.0.0.1")

    project = Project(home / "wordstat-demo")
    for name, text in script().files.items():
        write_atomically(project.root / name, text)
    start_repository(project)
    # On macOS, python3 may be a stub that only offers to install the developer tools.
    python = "python3" if sys.platform == "linux" and shutil.which("python3") else shlex.quote(sys.executable)
    role = {"provider": PROVIDER, "model": MODEL, "budget": 1.0}
    changes = {f"roles.developer.{key}": value for key, value in role.items()}
    change_settings(project, changes | {"project.check": f"{python} -m unittest", "project.planner": "ceo"})
    return project


def point_at(url: str) -> None:
    """The prices are made up, so that costs have something to show."""
    prices = {MODEL: {"input": 3.0, "output": 15.0}}
    change_config({f"providers.{PROVIDER}": {"api": "openai-completions", "base_url": url, "prices": prices}})
