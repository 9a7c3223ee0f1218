import json
import shutil

from click.testing import CliRunner

from factory.cli.commands.projects import command
from factory.paths import Project
from factory.projects.opened import remember
from factory.record.presence import engine_pid
from factory.views.projects import projects
from tests.panels.seeding import Seed, plan_of


def opened(folder):
    folder.mkdir()
    project = Project(folder)
    project.adopt()
    remember(project)
    return project


def test_projects_that_need_you_come_first_and_no_engine_starts(project, tmp_path):
    seed = Seed(project)
    seed.propose(seed.run(goal="Build a shop"), plan_of({"Core": ["Orders"]}))
    remember(project)
    opened(tmp_path / "quiet")

    assert [(line.name, line.waiting, line.goal) for line in projects()] == [
        ("a project", 1, "Build a shop"),
        ("quiet", 0, ""),
    ]
    assert engine_pid(project) is None


def test_a_damaged_project_hides_no_other_and_a_missing_one_comes_back(tmp_path):
    opened(tmp_path / "damaged").database.write_bytes(b"not a database" * 100)
    away = opened(tmp_path / "away")
    shutil.move(away.root, tmp_path / "elsewhere")

    assert [(line.name, "cannot be read" in line.problem) for line in projects()] == [("damaged", True)]
    shutil.move(tmp_path / "elsewhere", away.root)
    assert {line.name for line in projects()} == {"damaged", "away"}


def test_the_command_lists_projects_and_forgets_one_without_touching_it(tmp_path):
    assert "factory new" in CliRunner().invoke(command).output
    one, _ = opened(tmp_path / "one"), opened(tmp_path / "two")
    assert str(one.root) in CliRunner().invoke(command).output

    left = json.loads(CliRunner().invoke(command, ["--forget", str(one.root), "--json"]).output)

    assert [line["name"] for line in left] == ["two"]
    assert one.folder.is_dir()
    assert "is not on the list" in str(CliRunner().invoke(command, ["--forget", str(one.root)]).exception)
