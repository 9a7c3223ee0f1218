import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

from factory.errors import BadInput, Conflict, NotFound
from factory.model.settings import ProjectSettings, Role, Settings
from factory.paths import Project
from factory.settings.catalogue import catalogue
from factory.settings.project import add_role, change_settings, history, load_settings, roll_back

FILE = """# Ours
[project]
workers = 2  # a small machine

[roles.developer]
provider = "local"
model = "big"

[roles.Security]
budget = 5
"""


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def write(project, text):
    project.adopt()
    project.settings_file.write_bytes(text if isinstance(text, bytes) else text.encode())


def test_no_file_means_the_defaults_and_writes_nothing(project):
    settings = load_settings(project)
    assert settings.project == ProjectSettings(workers=3, review=("criteria", "code"), planner="auto")
    assert (list(settings.roles), settings.worker_roles()) == (["developer", "ceo", "reviewer"], ["developer"])
    assert settings.role("developer").may_merge and not settings.role("ceo").may_run_commands
    assert history(project) == [] and not project.folder.exists()
    with pytest.raises(NotFound, match="developer, ceo, reviewer"):
        settings.role("qa")


@pytest.mark.parametrize("text", [FILE, "\ufeff" + FILE.replace("\n", "\r\n")])
def test_a_block_takes_words_from_the_catalogue_and_its_model_from_the_developer(project, text):
    write(project, text)
    settings, known = load_settings(project), catalogue()["security"]
    expected = Role(provider="local", model="big", budget=5, prompt=known.prompt, description=known.description)
    assert settings.role("security") == expected
    assert msgspec.json.decode(msgspec.json.encode(settings), type=Settings) == settings


def test_an_edit_of_the_same_size_is_seen_at_once(project):
    write(project, FILE)
    assert load_settings(project) is load_settings(project)
    write(project, FILE.replace("= 2", "= 5"))
    assert load_settings(project).project.workers == 5


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("[roles.qa]\n# may_merg\nmay_merg = false\n# may_merg", 3, 'Did you mean "may_merge"?'),
        ("[roles.qa]\nmay_merge = true\n[roles.ux]\nmay_merge = 'no'", 4, "roles.ux.may_merge must be true or false"),
        ("[project]\nmay_merge = false", 2, "belongs under [roles.NAME]"),
        ("workers = 2", 1, "belongs under [project]"),
        ("[role.qa]", 1, 'Did you mean "roles"?'),
        ("\n[roles.develper]\nmay_merge = false", 2, 'Did you mean "developer"?'),
        ("[roles.qa]\n[roles.QA]", 2, "two blocks"),
        ('[roles."a/b"]', 1, "must start with a letter"),
        ("[project]\nworkers = 0", 2, "a whole number from 1 to 64"),
        ("[project]\ndaily_cap = nan", 2, "a number from 0"),
        ("[project]\nreview = [\n'tests',\n]", 2, 'each entry one of "code", "criteria"'),
        ("[roles.qa.tools.lint]\ndescription = 'x'", 1, "needs command"),
        ("[project]\r\ncheck = pytest\r\n", 2, "Text goes in quotes"),
        ("[project]\ncheck = “pytest”", 2, "straight quotes"),
        ("[project]\ncheck = 'pytest\u00a0-q'", 2, "no-break space"),
        ("[project]\ncheck = 'pytest –q'", 2, "plain hyphens"),
        ("```toml\n[project]\n```", 1, "Remove the lines with ```"),
        (b"[project]\n# caf\xe9", 2, "UTF-8"),
    ],
)
def test_a_fault_is_named_with_file_and_line(project, text, line, cause):
    write(project, text)
    with pytest.raises(BadInput, match=rf"settings.toml:{line}: .*{re.escape(cause)}"):
        load_settings(project)


def test_a_change_keeps_comments_and_spelling(project):
    write(project, FILE)
    change_settings(project, {"project.workers": 4, "roles.security.budget": 6.5, "roles.ux.model": None})
    assert project.settings_file.read_text() == FILE.replace("= 2", "= 4").replace("= 5", "= 6.5")
    assert "security" not in change_settings(project, {"roles.security": None}).roles


@pytest.mark.parametrize("prompt", ['a\n"""\n[b]\nc\\', "\nfirst", "a\r\nb", 'ends "\n"', "\x1b[0m é"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_any_prompt_is_stored_exactly(project, prompt, ending):
    write(project, FILE.replace("\n", ending))
    change_settings(project, {"roles.developer.prompt": prompt})
    assert load_settings(project).role("developer").prompt == prompt


@pytest.mark.parametrize("bad", [{"project.workers": "4"}, {"project.wrkers": 4}, {"project.workers.x": 1}, {"": 1}])
def test_one_bad_key_changes_nothing(project, bad):
    write(project, FILE)
    with pytest.raises(BadInput):
        change_settings(project, {"project.check": "make", **bad})
    assert project.settings_file.read_text() == FILE


def test_changes_made_at_the_same_moment_are_all_kept(project):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: change_settings(project, {f"roles.r{number}.budget": number}), range(6)))
    assert len(load_settings(project).worker_roles()) == 7


def test_an_added_role_is_the_one_in_the_catalogue(project):
    assert len(catalogue()) == 18
    for name in ("security", "researcher", "Product Owner"):
        add_role(project, name)
    roles = add_role(project, "translator").roles
    assert all(roles[name] == catalogue()[name] for name in ("security", "researcher", "product-owner"))
    assert roles["translator"] == Role()
    with pytest.raises(Conflict):
        add_role(project, "security")


def test_history_holds_edits_and_a_roll_back_loses_not_even_a_broken_file(project):
    change_settings(project, {"project.workers": 2})
    write(project, "[project]\nworkers = 5\n")
    load_settings(project)
    write(project, "[project\n")
    assert roll_back(project, 2).project.workers == 2
    assert [(version.number, version.summary) for version in history(project)] == [
        (1, "The defaults"),
        (2, "project.workers = 2"),
        (3, "Edited in the file: project.workers = 5"),
        (4, "Edited in the file: not valid TOML"),
        (5, "Rolled back to 2: project.workers = 2"),
    ]
    with pytest.raises(BadInput, match="not valid TOML"):
        roll_back(project, 4)
    with pytest.raises(NotFound):
        roll_back(project, 9)


def test_the_manual_names_every_setting_and_role():
    root = Path(__file__).parents[2]
    reference, roles = (root / "reference/settings.md").read_text(), (root / "docs/roles.md").read_text()
    assert [
        key for key in (*Role.__struct_fields__, *ProjectSettings.__struct_fields__) if f"`{key}`" not in reference
    ] == []
    assert [name for name in catalogue() if f"`{name}`" not in roles] == []
