import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from factory.errors import FactoryError
from factory.programs import install, report
from factory.programs.catalogue import CATALOGUE


def write_program(file, says):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\necho '{says}'\n")
    file.chmod(0o755)
    return file


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with nothing installed; returns the one folder on its PATH."""
    monkeypatch.setenv("FACTORY_PROGRAMS", str(tmp_path / "our programs"))
    monkeypatch.setenv("FACTORY_OMA", "off")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return tmp_path / "bin"


@pytest.fixture
def registry(bare, monkeypatch):
    """Stands in for the network. Downloads are listed in `asked`, and those in `down` stop half-way."""

    def download(name, npm):
        download.asked.append(name)
        entry, folder = CATALOGUE[name], install.own_folder(name)
        write_program(folder / (entry.file.replace("*", "x") or f"bin/{name}"), entry.version)
        write_program(folder / "bin/npm", "")
        (folder / "node_modules" / entry.npm).mkdir(parents=True, exist_ok=True)
        if name in download.down:
            raise OSError("connection reset")

    download.asked, download.down = [], set()
    monkeypatch.setattr(install, "_download", download)
    return download


def test_our_pi_runs_on_the_node_that_was_found():
    said = subprocess.check_output([install.require("node"), install.require("pi"), "--version"], text=True)
    assert said.strip() == CATALOGUE["pi"].version


@pytest.mark.parametrize(
    ("name", "says", "accepted"),
    [
        ("git", "git version 2.39.5 (Apple Git-154)", True),
        ("git", "git version 2.9.1", False),
        ("tmux", "tmux 3.3a", False),
        ("tmux", "tmux next-3.10", True),
        ("node", "v22.18.0", False),
        ("rg", "no version here", False),
        ("pi", "1.11.0", False),
    ],
)
def test_a_program_on_path_is_used_only_if_its_version_will_do(bare, name, says, accepted):
    program = write_program(bare / name, says)
    assert install.find(name) == (program if accepted else None)


def test_a_warm_call_starts_no_process(bare, monkeypatch):
    git = write_program(bare / "git", "git version 2.50.0")
    install.require("git")
    monkeypatch.delattr(subprocess, "Popen")
    assert install.require("git") == git


def test_simultaneous_callers_share_one_install(registry):
    said = []
    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(lambda _: install.require("rg", said.append), range(4)))
    assert registry.asked == ["rg"]
    assert install.path_entries() == [found.pop().parent]
    assert "Installing rg 15.2.0" in said


def test_an_interrupted_install_is_never_used_and_is_redone(registry):
    registry.down.add("tmux")
    with pytest.raises(FactoryError, match=r"(?s)connection reset.*factory setup.*tmux 3.5 or newer"):
        install.require("tmux")
    assert install.find("tmux") is None
    registry.down.clear()
    assert install.require("tmux").is_file()


def test_an_optional_failure_costs_only_its_feature(registry):
    registry.down.add("btop")
    programs = {program.name: program for program in report.setup()}
    assert "connection reset" in programs["btop"].advice
    assert programs["pi"].present and programs["lazygit"].version == CATALOGUE["lazygit"].version
    assert not {"oma", "tuios", "gitea", "typescript"} & set(registry.asked)
    assert len(registry.asked) == len(set(registry.asked))


def test_a_required_failure_fails_setup_after_the_rest_is_installed(registry):
    registry.down.add("pi")
    with pytest.raises(FactoryError, match="Could not install pi"):
        report.setup()
    assert install.find("tmux")


def test_a_survey_installs_nothing_and_advises_on_all_that_is_missing(registry):
    assert all(not program.present and program.advice for program in report.survey())
    assert registry.asked == []


def test_the_persons_own_programs_are_never_asked_of_a_registry(registry):
    with pytest.raises(FactoryError, match="hunkdiff"):
        install.require("hunk")
    assert registry.asked == []


def test_oma_can_be_named_or_turned_off(registry, tmp_path, monkeypatch):
    with pytest.raises(FactoryError, match="turned off"):
        install.require("oma")
    monkeypatch.setenv("FACTORY_OMA", str(tmp_path))
    with pytest.raises(FactoryError, match="holds no node_modules"):
        install.require("oma")
    (tmp_path / "node_modules/@open-multi-agent/core").mkdir(parents=True)
    assert install.require("oma") == tmp_path
    assert registry.asked == []
