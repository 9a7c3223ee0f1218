import pytest

from factory.launcher.launch import Reach
from factory.verification.check import run_check
from factory.verification.detect import Proposal, propose_check

PYTEST_STYLE = {"tests/test_a.py": "def test_a(): pass\n"}
UNITTEST_STYLE = "import unittest, shop\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
PACKAGE = '[project]\nname = "shop"\n'
NODE = '{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3"}}'
UV_INSTALL = "uv venv -q --allow-existing && uv pip install -q "


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.fixture
def propose(tmp_path, monkeypatch):
    def propose(files, tools=("uv", "pnpm")):
        for tool in tools:
            (write(tmp_path / "bin", {tool: ""}) / tool).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path / "bin"))
        return propose_check(write(tmp_path / "root", files))

    return propose


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": ""}, None),
        ({"package.json": "{broken", "pyproject.toml": "[broken"}, None),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, None),
        ({"package.json": "\ufeff" + NODE, "package-lock.json": ""}, Proposal("npm test", "npm ci")),
        ({"package.json": NODE}, Proposal("npm test", "npm install --no-package-lock")),
        ({"package.json": NODE, "pnpm-lock.yaml": ""}, Proposal("pnpm run test", "pnpm install --frozen-lockfile")),
        ({"Cargo.toml": "[workspace]\n", "scripts/test_x.py": ""}, Proposal("cargo test --workspace")),
        ({"go.mod": "", "Cargo.toml": ""}, Proposal("cargo test && go test ./...")),
        ({"Makefile": "all:\r\ncheck: all\r\n"}, Proposal("make check")),
        ({"Makefile": "test := 1\n"}, None),
        ({"test_a.py": UNITTEST_STYLE}, Proposal("python3 -m unittest")),
    ],
)
def test_the_check_follows_what_the_project_uses(propose, files, expected):
    assert propose(files) == expected


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        (
            {"pyproject.toml": PACKAGE + "[project.optional-dependencies]\ntests = []\ndev = []\n"},
            UV_INSTALL + "-e '.[tests]' pytest",
        ),
        (
            {"pyproject.toml": PACKAGE + '[dependency-groups]\ntest = ["a>1", {include-group = "b"}]\nb = ["b"]\n'},
            UV_INSTALL + "-e . 'a>1' b pytest",
        ),
        ({"setup.py": "setup(extras_require={'test': []})"}, UV_INSTALL + "-e '.[test]' pytest"),
        (
            {"requirements.txt": "", "requirements-dev.txt": ""},
            UV_INSTALL + "-r requirements-dev.txt -r requirements.txt pytest",
        ),
        (
            {"pyproject.toml": PACKAGE + "[dependency-groups]\ntests = []\n", "uv.lock": 'name = "pytest"'},
            "uv sync -q --frozen --group=tests",
        ),
    ],
)
def test_a_python_project_is_installed_with_what_its_tests_need(propose, files, setup):
    assert propose(PYTEST_STYLE | files) == Proposal(".venv/bin/python -m pytest -q", setup)


def test_without_uv_the_environment_is_made_by_venv_and_hidden_from_git(propose):
    proposal = propose(PYTEST_STYLE | {"pyproject.toml": PACKAGE, "uv.lock": ""}, tools=())
    assert proposal.setup.startswith("python3 -m venv .venv && echo '*' > .venv/.gitignore")


def test_unittest_is_not_proposed_where_it_would_miss_tests(propose):
    assert "pytest" in propose({"tests/test_a.py": UNITTEST_STYLE, "tests/deep/test_b.py": UNITTEST_STYLE}).check


async def test_a_proposed_check_really_runs(project):
    proposal = propose_check(write(project.root, {"src/shop.py": "", "tests/test_a.py": UNITTEST_STYLE}))
    evidence = await run_check(project, proposal.check, Reach(project.root), 120)
    assert (evidence.verdict, evidence.tests, proposal.setup) == ("pass", 1, "")
