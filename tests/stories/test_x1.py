import asyncio
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from factory import paths
from factory.engine.core import Engine
from factory.errors import BadInput, FactoryError
from factory.model.settings import Role
from factory.settings.config import change_config
from factory.x1 import gate
from tests.stories.harness import KEY


def test_x1_passes_on_this_machine_until_a_version_changes(monkeypatch):
    assert not gate.status().passed
    result = gate.prove(print)  # prints its fresh seed
    assert result.passed, result.detail
    assert gate.status() == result and "does not cover" in result.detail
    assert not paths.config_dir().exists(), "the trial has a config of its own"

    newer = gate._versions() | {"pi": "99"}
    monkeypatch.setattr(gate, "_versions", lambda: newer)
    assert gate.status() == gate.X1Status(False, "X1 has not been run since pi changed.")


def test_x1_fails_when_a_layer_of_the_redactor_is_broken(tmp_path):
    broken = "import factory.redaction.scan as s, factory.x1.__main__ as x; s.find_by_context = lambda _: []; x.main()"
    env = os.environ | {f"XDG_{name}_HOME": str(tmp_path / name) for name in ("CONFIG", "DATA")}
    with (tmp_path / "engine.log").open("w") as log:
        subprocess.run([sys.executable, "-c", broken, "1", tmp_path], env=env, stderr=log, check=True)
    faults = (tmp_path / "faults.json").read_text()
    for place in ("the database", "the run's files", "the engine's log", "the event stream", "the commits"):
        assert f"password-variable is in {place}" in faults
    assert "password-variable reached the provider (google-generative-ai)" in faults


@pytest.fixture
def distant(project, monkeypatch):
    """Only asks for a grant, so nothing is ever sent to that address."""
    change_config({"providers.far": {"base_url": "https://models.invalid/v1", "api_key_env": "FAR_KEY"}})
    monkeypatch.setenv("FAR_KEY", KEY)
    trials = SimpleNamespace(faults=[], count=0, may_end=threading.Event())

    def run_trial(seed, progress):
        trials.count += 1
        trials.may_end.wait(60)
        if isinstance(trials.faults, Exception):
            raise trials.faults
        return trials.faults

    monkeypatch.setattr(gate, "_run_trial", run_trial)
    return trials


@pytest.mark.parametrize("faults", [["A key got out."], FactoryError("pi is missing.")])
async def test_a_distant_provider_is_refused_until_x1_passes(project, distant, faults):
    engine, distant.faults = Engine(project), faults
    distant.may_end.set()
    with engine.models.account("worker", "developer", Role(provider="far", model="m")) as account:
        with pytest.raises(FactoryError, match=r"until X1 passes.*(got out|could not run)"):
            await engine.models._resolve(account.route.token)
        assert "X1 failed" in account.trouble and not gate.status().passed

        distant.faults = []
        grants = await asyncio.gather(*(engine.models._resolve(account.route.token) for _ in range(3)))
    assert [grant.key for grant in grants] == [KEY] * 3 and distant.count == 2
    kinds = [event.kind for event in engine.record.events("1 ORDER BY id")]
    assert kinds == ["x1.started", "x1.failed", "x1.started", "x1.passed"]


async def test_a_provider_on_loopback_needs_no_pass(project, distant):
    for url in ("http://127.0.0.1:1/v1", "http://localhost:1", "http://[::1]:1"):
        await Engine(project).models.require_proof(url)
    assert distant.count == 0


async def test_a_subscription_login_is_refused_with_the_reason(project, private_home):
    paths.write_atomically(private_home / ".pi/agent/auth.json", '{"anthropic": {"type": "oauth"}}')
    with pytest.raises(BadInput, match=r"pi's anthropic login cannot be used\. It is a subscription login"):
        Engine(project).models.pin(Role())
