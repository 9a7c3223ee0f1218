import json

import pytest
from click.testing import CliRunner

from factory.cli.main import factory as command
from factory.doctor import health
from factory.programs import report
from factory.settings.config import change_config
from factory.x1 import gate


def doctor(project):
    result = CliRunner().invoke(command, ["-C", str(project.root), "doctor", "--json"], catch_exceptions=False)
    return result.exit_code, {check["name"]: check for check in json.loads(result.stdout)["checks"]}


@pytest.mark.parametrize("faults", [[], ["A key reached the provider."]])
def test_doctor_proves_x1_until_it_has_a_pass(project, monkeypatch, faults):
    trials = []  # the trial itself has tests of its own
    monkeypatch.setattr(gate, "_run_trial", lambda seed, progress: trials.append(seed) or faults)
    report.setup()
    assert health.examine(project).ok and not trials
    doctor(project)
    code, checks = doctor(project)
    assert (code, checks["X1"]["state"], len(trials)) == ((1, "failed", 2) if faults else (0, "ok", 1))
    assert checks["model"]["state"] == "warning" and "The CEO writes first plans" in checks["planner"]["detail"]


def test_a_mistake_in_the_settings_is_reported_once_with_its_line(project):
    project.settings_file.write_text("[project]\nworkers = 'many'\n")
    found = health.examine(project)
    (failed,) = [check for check in found.checks if check.state == "failed"]
    assert not found.ok and "settings.toml:2" in failed.detail


def test_a_provider_whose_key_variable_is_unset_gets_a_warning(project, monkeypatch):
    def keys():
        return next(check for check in health.examine(project).checks if check.name == "keys")

    change_config({"providers.lab": {"base_url": "https://lab.invalid/v1", "api_key_env": "LAB_API_KEY"}})
    assert keys().state == "warning" and "LAB_API_KEY is not set" in keys().detail
    monkeypatch.setenv("LAB_API_KEY", "made-up-key")
    assert keys().state == "ok"


def test_opening_installs_only_the_first_time(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setenv("FACTORY_PROGRAMS", str(tmp_path))
    monkeypatch.setattr(report, "setup", lambda progress: calls.append(progress) or [])
    health.set_up_once(print)
    health.set_up_once(print)
    assert len(calls) == 1
