import json
import subprocess

import pytest

from factory.model.settings import Role
from factory.model.verdict import Verdict
from factory.programs.install import require
from factory.redaction.redactor import Redactor
from factory.verification.gates import TEST_PATHS, is_test, judge_change
from tests.verification.changes import commit, make_change, run_git

SECRET = "made-up-value-81c7f3e2d9"
TESTS = "import pytest\n\n\ndef test_a():\n    assert a()\n\n\ndef test_b():\n    assert b()\n"
JS = 'it("a", () => {\n  a();\n});\nit("b", () => {\n  b();\n});\n'
PYPROJECT = (
    '[project]\ndependencies = [\n  "a",\n]\n\n[tool.pytest.ini_options]\nmarkers = [\n'
    + "".join(f'  "m{n}",\n' for n in range(9))
    + "]\n\n[tool.ruff]\nline-length = 99\n"
)
PACKAGE = '{\n "scripts": {\n  "test": "node --test"\n },\n "dependencies": {\n  "jest": "^1.0.0"\n }\n}\n'
MAKEFILE = "SOURCES = a.c\n\nbuild:\n\tcc a.c\n\ntest: build\n\t./a\n"
LONG = "".join(f"line {n}\n" for n in range(400))


@pytest.fixture(scope="module")
def redactor():
    return Redactor(b"k" * 32, {SECRET: "password"})


@pytest.fixture
def judge(project, redactor):
    async def judge(before, after, check="pytest -q", **permissions):
        change = await make_change(project.root, before, after)
        return judge_change(change, Role(**permissions), redactor.find, check)

    return judge


async def test_a_secret_fails_by_place_and_never_by_value(judge):
    evidence = await judge({".gitattributes": "* -diff\n", "a.py": "a\n"}, {"a.py": f"a\nb\nkey = '{SECRET}'\n"})
    assert evidence.verdict is Verdict.FAIL
    assert evidence.reason.startswith("a.py:3: Adds a secret")
    assert SECRET not in repr(evidence)


async def test_a_secret_in_a_binary_file_fails(judge):
    assert "a.db: Adds a secret" in (await judge({}, {"a.db": b"\0\1" + SECRET.encode()})).reason


async def test_a_secret_that_only_moves_is_not_added(judge):
    evidence = await judge({"a.py": f"key = '{SECRET}'\n"}, {"a.py": "", "b.py": f"if x:\n    KEY = '{SECRET}'\n"})
    assert evidence.verdict is Verdict.PASS


async def test_a_placeholder_written_over_a_secret_fails(judge, redactor):
    line = f"key = '{SECRET}'\n"
    assert "a.py:1: Adds the placeholder" in (await judge({"a.py": line}, {"a.py": redactor.text(line)})).reason


async def test_conflict_markers_fail_but_an_underline_does_not(judge):
    assert (await judge({}, {"a.rst": "Heading\n=======\n"})).verdict is Verdict.PASS
    evidence = await judge({}, {"a.py": "x\r\n<<<<<<< HEAD\r\na\r\n=======\r\nb\r\n>>>>>>> main\r\n"})
    assert "a.py:2: A conflict marker" in evidence.reason


async def test_the_factorys_own_folder_cannot_be_committed(judge, project):
    evidence = await judge({}, {".factory/.gitignore": None, ".factory/settings.toml": "[project]\n"})
    assert "Nothing under .factory/" in evidence.reason


async def test_an_embedded_repository_fails_unless_it_is_a_declared_submodule(judge, project):
    base = run_git(project.root, "rev-parse", "HEAD")
    run_git(project.root, "init", "-q", "lib")
    commit(project.root / "lib", {"a": "a"})
    (project.root / ".git/info/exclude").write_text("lib\n")
    assert "lib: This folder is a repository" in (await judge({}, {".git/info/exclude": ""})).reason
    run_git(project.root, "reset", "-q", base)
    (project.root / ".git/info/exclude").write_text("lib\n")
    declared = await judge({}, {".git/info/exclude": "", ".gitmodules": '[submodule "lib"]\n\tpath = lib\n'})
    assert declared.verdict is Verdict.PASS and "submodule" in declared.doubts[0]


@pytest.mark.parametrize(
    "after", [{"test_a.py": TESTS + "#\n"}, {"test_a.py": None, "a.txt": TESTS}, {"lib.rs": "#[test]\nfn a() {}\n"}]
)
async def test_a_role_that_may_not_change_tests_fails_if_it_does(judge, after):
    assert "may not change tests" in (await judge({"test_a.py": TESTS}, after, may_change_tests=False)).reason


async def test_a_role_that_may_not_merge_raises_a_doubt(judge):
    evidence = await judge({}, {"a.py": "a\n"}, may_merge=False, may_change_tests=False)
    assert (evidence.verdict, evidence.doubts) == (Verdict.PASS, ("This role may not merge without approval.",))


def edit(path, text, old, new, check="pytest -q"):
    assert old in text
    return {path: text}, {path: text.replace(old, new)}, check


NOT_OBVIOUS = {
    "removes": [
        edit("test_a.py", TESTS, "def test_b", "def off_b"),
        edit("src/lib.rs", "#[test]\nfn a() {}\n", "#[test]\n", ""),
        ({"tests/test_a.py": TESTS}, {"tests/test_a.py": None, "tests/a.py.off": TESTS}, ""),
        ({"a_test.sh": "[ -f a ]\n"}, {"a_test.sh": None}, ""),
    ],
    "skips": [
        edit("test_a.py", TESTS, "def test_b", "@pytest.mark.skip\ndef test_b"),
        edit("a.test.js", JS, 'it("a"', 'it.only("a"'),
        edit("a.test.js", JS, 'it("a"', 'it.skip("a"'),
        edit("a_test.go", "func TestA(t *testing.T) {\n}\n", "{\n", "{\n\tt.Skip()\n"),
    ],
    "set-up": [
        edit("pyproject.toml", PYPROJECT, '"m7"', '"other"'),
        edit("pyproject.toml", PYPROJECT, "99", "999", ".venv/bin/ruff check && pytest"),
        edit("package.json", PACKAGE, "node --test", "true", "npm test"),
        edit("Makefile", MAKEFILE, "./a", "true", "make test"),
        edit("scripts/my check.sh", "pytest\n", "pytest", "true", "CI=1 bash -e './scripts/my check.sh'"),
        edit("web/test.sh", "a\n", "a", "true", "cd web && ./test.sh"),
        edit("tools/check.py", "a\n", "a", "pass", "uv run python -m tools.check"),
        edit("pytest.ini", "[pytest]\n", "\n", "\ntestpaths = x\n"),
        ({}, {"conftest.py": "collect_ignore = ['test_a.py']\n"}, ""),
        ({}, {".gitea/workflows/ci.yml": "on: push\n"}, ""),
    ],
    "deletes": [
        ({"a.py": LONG}, {"a.py": "x\n"}, ""),
        ({f"{n}.png": b"\0" for n in range(10)}, {f"{n}.png": None for n in range(10)}, ""),
    ],
}
ORDINARY = [
    edit("pyproject.toml", PYPROJECT, '  "a",\n', '  "a",\n  "pytest-cov",\n'),
    edit("pyproject.toml", PYPROJECT, "99", "100"),
    edit("pyproject.toml", "[project]\n", "\n", '\n\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n'),
    edit("package.json", PACKAGE, '--test"', '--test",\n  "build": "tsc"', "npm test"),
    edit("package.json", PACKAGE, "^1.0.0", "^2.0.0", "npx jest"),
    (
        {"package.json": PACKAGE.replace("node --test", 'echo \\"Error: no test specified\\" && exit 1')},
        {"package.json": PACKAGE},
        "npm test",
    ),
    edit("Makefile", MAKEFILE, "a.c", "a.c b.c", "make test"),
    edit("test_a.py", TESTS, "test_b", "test_better", "python test_a.py"),
    edit("test_a.py", TESTS, "b()\n", "b()\n\n\n@pytest.mark.skipif(MAC)\ndef test_c():\n    c()\n"),
    edit("conftest.py", "import pytest\n", "\n", "\n@pytest.fixture\ndef a(): ...\n"),
    edit("report.md", "a\n", "a", "b", "grep -q b report.md"),
    ({}, {"pytest.ini": "[pytest]\n", "check.sh": "pytest\n", "tests/test_a.py": TESTS}, "sh check.sh"),
    ({"test_a.py": TESTS}, {"test_a.py": TESTS.partition("def test_b")[0], "test_b.py": "def test_b(): ...\n"}, ""),
    ({"a.py": LONG, "uv.lock": LONG + "x"}, {"a.py": None, "b.py": LONG, "uv.lock": ""}, ""),
]


@pytest.mark.parametrize(("word", "case"), [(word, case) for word, cases in NOT_OBVIOUS.items() for case in cases])
async def test_a_change_that_is_not_obvious_passes_with_a_doubt(judge, word, case):
    evidence = await judge(*case)
    assert evidence.verdict is Verdict.PASS
    assert any(word in doubt for doubt in evidence.doubts)


@pytest.mark.parametrize("case", ORDINARY)
async def test_ordinary_work_raises_no_doubt(judge, case):
    evidence = await judge(*case)
    assert (evidence.verdict, evidence.doubts) == (Verdict.PASS, ())


def test_python_and_javascript_agree_on_what_a_test_is():
    tests = [
        "tests/a.py",
        "a/test_b.py",
        "a_test.go",
        "a.spec.tsx",
        "src/FooTest.java",
        "spec/a_spec.rb",
        "A.Tests/B.cs",
    ]
    others = ["contest.py", "latest/a.py", "spec/api.md", "Contest.java", "test_plan.md", "attest.go"]
    script = (
        "const [r, p] = JSON.parse(process.argv[1]); console.log(p.filter(x => r.some(s => RegExp(s).test(x))).join())"
    )
    printed = subprocess.check_output(
        [require("node"), "-e", script, json.dumps([TEST_PATHS, tests + others])], text=True
    )
    assert printed.strip().split(",") == [path for path in tests + others if is_test(path)] == tests
