"""Tells an edit to what judges the work, the check or CI, from an edit to the work itself."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

from factory.verification.change import FileChange, Line

_CI = re.compile(
    r"^(\.(github|gitea|forgejo)/(workflows|actions)/|\.(ci|circleci|buildkite|woodpecker)/|Jenkinsfile$"
    r"|(\.gitlab-ci|\.travis|\.drone|\.woodpecker|azure-pipelines|bitbucket-pipelines)\.ya?ml$)"
)
_RUNNER_FILE = re.compile(
    r"\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|\.rspec|\.mocharc\.\w+|\.nycrc.*|phpunit\.xml.*"
    r"|(jest|vitest|playwright|cypress|karma)\.conf(ig)?\.\w+|nextest\.toml"
)
# A linter's settings are part of the check only if the check runs that linter.
_LINTER_FILES = {
    "ruff": r"\.?ruff\.toml",
    "mypy": r"\.?mypy\.ini",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "pyright": r"pyrightconfig\.json",
    "eslint": r"\.eslint(rc.*|ignore)|eslint\.config\.\w+",
    "tsc": r"tsconfig.*\.json",
    "golangci-lint": r"\.golangci\.\w+",
    "pre-commit": r"\.pre-commit-config\.yaml",
}
_TABLE = re.compile(r"\[(?:tool[.:])?([\w-]+)")
_RUNNER_KEY = re.compile(
    r'\s*"?(addopts|testpaths|norecursedirs|fail_under|testMatch|testPathIgnorePatterns|coverageThreshold)\b'
)
# These switch off existing tests, or rewrite their results, even from a new file.
_OVERRIDE = re.compile(
    r"--deselect|--ignore[= ]|--ignore-glob|--collect-only|addopts.*[ \"']-k\b|\bcollect_ignore"
    r"|def pytest_(ignore_collect|collection_modifyitems|runtest_makereport|runtestloop|sessionfinish)\b"
)
_SCRIPT = re.compile(r'\s*"(?:pre|post)?([\w:-]+)"\s*:\s*"(?!echo \\"Error: no test)(?![\^~]?\d)')
_LAUNCHER = re.compile(
    r"(ba|z|da)?sh|python[\d.]*|node|deno|bun|tsx|ruby|perl|php|source|\.|env|exec|time|timeout|uv|poetry|npx|go|run"
    r"|-.*|\w+=.*|\d+[smh]?"
)
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s;&|()"'])+|[;&|()\n]""")


def find_setup_edits(files: Sequence[FileChange], check: str, is_test: Callable[[str], bool]) -> list[str]:
    """The paths whose change could alter what the check or CI accepts. Making a first set-up alters nothing."""
    words = {posixpath.basename(word) for word in _WORD.findall(check)}
    scripts = set(_find_scripts(check))

    def is_script(path: str) -> bool:
        # `python test_words.py` names tests, which have rules of their own; `sh test.sh` names the check.
        return path in scripts and (path.endswith(".sh") or not is_test(posixpath.basename(path)))

    return [
        file.path
        for file in files
        if _CI.search(file.path)
        or _CI.search(file.old_path)
        or _overrides_runner(file)
        or (file.status != "added" and (is_script(file.old_path) or _edits_settings(file, words)))
    ]


def _find_scripts(check: str) -> Iterator[str]:
    """The files that the command runs, as against those that it only looks at."""
    folder, previous, expecting = "", "", True
    for word in (re.sub("[\"']", "", word) for word in _WORD.findall(check)):
        if word in ";&|()\n":
            expecting = True
        elif previous == "cd":
            folder = posixpath.join(folder, word)
        elif expecting and not _LAUNCHER.fullmatch(posixpath.basename(word)):
            name = word.replace(".", "/") + ".py" if previous == "-m" else word
            yield from (posixpath.normpath(posixpath.join(start, name)) for start in ("", folder))
            expecting = False
        previous = word


def _overrides_runner(file: FileChange) -> bool:
    name = posixpath.basename(file.path)
    configures = name in ("conftest.py", "pyproject.toml", "setup.cfg") or _RUNNER_FILE.fullmatch(name)
    return bool(configures) and any(_OVERRIDE.search(line.text) for line in _changed(file.added, file.removed))


def _edits_settings(file: FileChange, words: set[str]) -> bool:
    name = posixpath.basename(file.old_path)
    if _RUNNER_FILE.fullmatch(name) or any(re.fullmatch(_LINTER_FILES[t], name) for t in words & set(_LINTER_FILES)):
        return True
    created = {line.heading for line in file.added if line.text.strip() == line.heading}
    created -= {line.heading for line in file.removed}
    removed = _changed(file.removed, file.added)
    edited = removed + [line for line in _changed(file.added, file.removed) if line.heading not in created]
    if name in ("pyproject.toml", "setup.cfg"):
        tables = {table[1] for line in edited if (table := _TABLE.match(line.heading))}
        judges = {"pytest", "coverage", "tox"} | (words & set(_LINTER_FILES))
        return bool(tables & judges) or any(_RUNNER_KEY.match(line.text) for line in edited)
    if name == "package.json":
        scripts = {script[1] for line in removed if (script := _SCRIPT.match(line.text))}
        return bool(scripts & {"test", *words}) or any(_RUNNER_KEY.match(line.text) for line in edited)
    if name.lower() in ("makefile", "gnumakefile", "justfile") and words & {"make", "just"}:
        recipes = [line for line in edited if line.text[:1].isspace() or line.text.strip() == line.heading]
        return any(set(line.heading.partition(":")[0].split()) & {"test", "check", *words} for line in recipes)
    return False


def _changed(lines: Sequence[Line], others: Sequence[Line]) -> list[Line]:
    """The lines that differ from the other side by more than spacing, a comment or a closing comma."""

    def essence(line: Line) -> str:
        return line.text.strip().rstrip(",")

    same = {essence(line) for line in others}
    return [line for line in lines if essence(line) not in same and essence(line)[:1] not in ("", "#")]
