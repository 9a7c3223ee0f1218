import subprocess

from factory.agents.ceo.survey import survey
from factory.paths import Project


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def test_a_survey_says_where_the_project_stands(project):
    files = {
        "AGENTS.md": "Use tabs.\n```\n- [ ] An example\n```\n",
        "todo.TXT": "\ufeff- Count words\r\n* Sort \x1b[2Jthem\r\n",
        "docs/release-plan.md": "- [X] Split\n1. [ ] Stem\n- A remark\n",
        "vendor/lib/TODO.md": "- [ ] Not ours\n",
        "src/plan.py": "",
        "tests/test_words.py": "def test_words(): ...\n",
        "pyproject.toml": "[tool.pytest.ini_options]\n",
    }
    write(project.root, files)
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    found = survey(project)
    assert [each.path for each in found.documents] == ["AGENTS.md", "README.md", "todo.TXT", "docs/release-plan.md"]
    assert found.open_items == ("todo.TXT:1: Count words", "todo.TXT:2: Sort  [2Jthem", "docs/release-plan.md:2: Stem")
    assert (found.languages["Python"], found.test_files, found.layout["src/"]) == (2, 1, 1)
    assert "pytest" in found.proposal.check
    assert "3 open, 1 done" in found.for_person() and found.commits[0].endswith(" Start")
    assert "Use tabs." in found.for_model() and "Use tabs." not in found.for_person()


def test_ignored_and_outside_documents_are_not_read(project):
    write(project.root, {".gitignore": "TODO.md\n.env\n", "TODO.md": "hush", ".env": "hush", "../notes": "hush"})
    (project.root / "AGENTS.md").symlink_to("../notes")
    (project.root / "PLAN.md").symlink_to(".env")
    assert "hush" not in survey(project).for_model()


def test_the_text_stays_bounded_however_much_is_written(project):
    write(project.root, {f"plans/{number}.md": f"- [ ] {'long ' * 100}\n" * 200 for number in range(30)})
    found = survey(project)
    assert len(found.for_model()) < 40_000 and len(found.for_person()) < 2_500
    assert "and 2,140 more" in found.for_model()


def test_an_empty_folder_and_an_empty_repository_can_be_surveyed(tmp_path):
    plain = survey(Project(tmp_path))
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    assert survey(Project(tmp_path)) == plain
    assert "0 files" in plain.for_person() and "No check was found" in plain.for_model()
