import os
import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from factory import paths

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Programs are installed once, in their usual place; everything else is private to a test.
os.environ.setdefault("FACTORY_PROGRAMS", str(paths.programs_dir()))
os.environ.setdefault("FACTORY_OMA", "off")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for name in ("CONFIG", "DATA", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(home / name.lower()))
    monkeypatch.setenv("HOME", str(home))
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_TOKEN")) or name.startswith(("TMUX", "TUIOS_", "GIT_AUTHOR", "GIT_COMMITTER")):
            monkeypatch.delenv(name)
    return home


@pytest.fixture
def project(tmp_path):
    """A repository with one commit on main, in a path with a space."""
    root = tmp_path / "a project"
    root.mkdir()
    (root / "README.md").write_text("# A project\n")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-qb", "main"], ["add", "."], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *command], cwd=root, check=True)
    project = paths.Project(root)
    project.adopt()
    yield project
    shutil.rmtree(project.runtime, ignore_errors=True)


@pytest.fixture
def factory(project):
    """The whole factory on `project`, with a scripted model."""
    from tests.stories.harness import factory_in

    with factory_in(project) as factory:
        yield factory


@pytest.fixture
def confined():
    """A developer's machine may lack bubblewrap, but CI must not."""
    from factory.launcher import confinement

    if reason := confinement.unavailable():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
