import shutil

import pytest

from factory.paths import Project
from tests.stories.harness import Gate, bash, write


def start_again_in(factory, root):
    settings = factory.project.settings_file.read_text()
    factory.point_at(Project(root))
    factory.project.adopt()
    factory.project.settings_file.write_text(settings)


def test_a_linked_worktree_on_another_branch_with_hooks_and_no_git_identity(factory, tmp_path):
    hook = factory.root / ".git/hooks/post-merge"
    hook.write_text(f"#!/bin/sh\ntouch '{tmp_path}/hook ran'\n")
    hook.chmod(0o755)
    main = factory.git("rev-parse", "main")
    factory.git("worktree", "add", "-qb", "trunk", str(tmp_path / "linked tree"))
    start_again_in(factory, tmp_path / "linked tree")
    factory.steps["T1"] = [bash("mkdir __pycache__; touch __pycache__/a.pyc 'é \"x\".txt'")]

    (task,) = factory.run("- `rm -rf` $(all) --of it")["tasks"]

    assert factory.git("rev-parse", "trunk", "main").split() == [task["commit"], main]
    assert factory.git("log", "-1", "--format=%an: %s") == "factory: `rm -rf` $(all) --of it"
    assert factory.git("ls-tree", "-rz", "--name-only", "trunk").split("\0")[:-1] == ["README.md", 'é "x".txt']
    assert not (tmp_path / "hook ran").exists()


def test_an_empty_repository(factory):
    shutil.rmtree(factory.root / ".git")
    factory.git("init", "-qb", "develop")
    (factory.root / "README.md").rename(factory.root / "plan.md").write_text("- Begin")

    factory.cli("run", "--plan", factory.root / "plan.md")

    assert factory.git("ls-tree", "--name-only", "develop") == "T1.txt"


def test_files_that_were_never_committed_are_not_worked_around_and_init_commits_them(factory):
    shutil.rmtree(factory.root / ".git")
    factory.git("init", "-qb", "main")
    (factory.root / ".env").write_text("A=1\n")
    factory.git("add", ".")

    assert "factory init" in factory.json("run", "--plan", "-", input="- Begin", code=2)["error"]
    factory.cli("init")

    assert factory.git("ls-tree", "--name-only", "main") == "README.md"
    assert factory.git("status", "--porcelain") == "A  .env"


def test_the_person_rewrites_main_and_switches_branch_during_a_run(factory):
    factory.commit({"regret.txt": "x\n"})
    factory.steps["T1"] = [gate := Gate(write("a.txt"))]
    factory.start("- Write a")
    gate.wait()
    factory.git("reset", "-q", "--hard", "HEAD^")
    factory.git("switch", "-qc", "elsewhere")
    gate.open()

    factory.wait()

    assert factory.git("ls-tree", "--name-only", "main").split() == ["README.md", "a.txt"]
    assert not (factory.root / "a.txt").exists()


def test_a_project_with_no_check_set_gets_one_from_what_it_uses(factory):
    factory.commit({"Makefile": "test:\n\ttest -e T1.txt\n"})
    factory.set(check=None)

    result = factory.cli("run", "--plan", "-", input="- Write it")

    assert "checked by: make test" in result.stderr
    assert "$ make test" in factory.cli("show", "T1").stdout


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ("### T1: A\nafter: T2\n### T2: B\nafter: T1", "plan.md:2: "),
        ("### T1: A\n\nafter: T9", "plan.md:3: "),
        ("### T1: A\nrole: wizard", "plan.md:2: "),
        ("\n", "no tasks"),
    ],
)
def test_a_bad_plan_is_exit_2_with_its_line_and_changes_nothing(factory, tmp_path, plan, cause):
    (tmp_path / "plan.md").write_text(plan)

    assert cause in factory.cli("run", "--plan", tmp_path / "plan.md", code=2).stderr
    assert not factory.project.database.exists()


def test_a_dry_run_only_prints_the_tasks(factory):
    result = factory.json("run", "--plan", "-", "--dry-run", input="Phase 1: Core\n- A\nPhase 2: Docs\n- B\n")

    assert list(result) == ["tasks"]
    assert [(task["title"], task["state"]) for task in result["tasks"]] == [("A", "pending"), ("B", "blocked")]
    assert not factory.project.database.exists()
