import subprocess

import pytest
from click.testing import CliRunner

from factory.agents.ceo.briefing import plan_text
from factory.cli.main import factory
from factory.cli.preparing import offer_repository
from factory.errors import BadInput
from factory.integrations.todo import Offer, planned_task
from factory.paths import Project
from factory.plans.proposal import plan_from_proposal
from factory.plans.writing import write_plan
from factory.plans.written import read_plan
from factory.projects import adoption
from factory.settings.project import change_settings, load_settings

SECRET = "zq81hhd7x6s5f4-made-up"


def folder_with(tmp_path, files):
    root = tmp_path / "some work"
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Project(root)


def git(project, *arguments):
    return subprocess.check_output(["git", "-C", project.root, *arguments], errors="replace")


def test_the_first_commit_holds_no_secret_litter_or_ignored_file(tmp_path):
    kept = {".gitignore": "out/\n", "src/a.py": "print(1)\n", ":odd [name]*": "x", ".env.example": "API_KEY=\n"}
    kept["logo.png"] = bytes(range(256))
    left = {".env": f"API_KEY={SECRET}\n", "api/.env.local": "A=1", "out/a": "x", "src/__pycache__/a.pyc": "x"}
    left |= {"conf.py": f"k = '{SECRET}'\n", "notes.txt": SECRET.encode("utf-16"), "lib/.git/HEAD": "x"}
    project = folder_with(tmp_path, kept | left)
    started = adoption.start_repository(project)
    assert set(git(project, "ls-tree", "-rz", "--name-only", "main").split("\0")[:-1]) == set(kept)
    assert set(started.left_out) == {
        ".env",
        "api/.env.local",
        "out/",
        "src/__pycache__/",
        "conf.py",
        "notes.txt",
        "lib/",
    }
    assert "Left out conf.py: holds a secret (env-secret)" in started.describe()
    assert SECRET not in git(project, "cat-file", "--batch-all-objects", "--batch")
    assert git(project, "status", "--porcelain", "-uno") == ""
    assert all((project.root / name).exists() for name in left)


def test_a_huge_tree_is_refused_untouched_unless_its_bulk_is_ignored(tmp_path, monkeypatch):
    monkeypatch.setattr(adoption, "MAX_FILES", 10)
    project = folder_with(tmp_path, {f"data/{number}": "x" for number in range(20)})
    with pytest.raises(BadInput, match="more than 10 files"):
        adoption.start_repository(project)
    assert [entry.name for entry in project.root.iterdir()] == ["data"]
    (project.root / ".gitignore").write_text("/data/\n")
    assert adoption.start_repository(project).files == 1


def test_the_home_folder_and_those_above_it_are_refused(private_home):
    for folder in (private_home, private_home.parent):
        with pytest.raises(BadInput, match="holds all your files"):
            adoption.start_repository(Project(folder))
        assert not (folder / ".git").exists()


def test_with_no_terminal_the_offer_says_to_run_init(tmp_path):
    with pytest.raises(BadInput, match="factory init"):
        offer_repository(Project(tmp_path))
    assert not list(tmp_path.iterdir())


def test_the_tasks_of_a_research_project_go_to_its_researcher_unless_they_name_a_role(tmp_path):
    project = adoption.new_project(tmp_path / "study", "research")
    roles = load_settings(project).worker_roles()
    plan = read_plan("- Read up\n- Plot it (role: developer)", "plan", roles)
    assert [task.role for task in plan.tasks] == ["researcher", "developer"]
    assert read_plan(write_plan(plan, "researcher"), "plan", roles) == plan
    (proposed,) = plan_from_proposal({"goal": "G", "tasks": [{"id": "T1", "title": "Read up"}]}, roles).tasks
    assert proposed.role == planned_task(Offer(id="1", text="Read up"), "T1", (), roles).role == "researcher"
    with pytest.raises(BadInput, match="default_role must be one of developer"):
        change_settings(project, {"roles.researcher": None})


def test_a_research_project_has_a_researcher_and_no_folder_is_started_twice(tmp_path):
    project = adoption.new_project(tmp_path / "deep" / "study", "research")
    assert load_settings(project).roles["researcher"].may_read_web
    assert git(project, "ls-files") == "README.md\n" and git(project, "status", "--porcelain") == ""
    with pytest.raises(BadInput, match="not empty"):
        adoption.new_project(project.root, "software")


def test_in_a_research_project_the_ceo_and_a_dry_run_are_shown_which_task_is_the_developers(tmp_path):
    project = adoption.new_project(tmp_path / "study", "research")
    roles, text = load_settings(project).worker_roles(), "- Read up\n- Plot it (role: developer)"
    plan = read_plan(text, "plan", roles)
    assert read_plan(plan_text(plan), "plan", roles) == plan
    (file := tmp_path / "plan.md").write_text(text)
    result = CliRunner().invoke(factory, ["-C", str(project.root), "run", "--dry-run", "--plan", str(file)])
    assert "Plot it\nrole: developer" in result.output
