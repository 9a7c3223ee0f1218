"""Proposes a check, and the set-up that it needs in a fresh checkout, from the files that a project holds.

Nothing of the project is run: the person has not accepted anything yet.
"""

import configparser
import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

_TEST_NAMES = ("test", "tests", "testing")
_DEV_NAMES = ("dev", "develop", "development")
_NOT_SEARCHED = frozenset({"node_modules", "venv", "site-packages", "target", "build", "dist", "vendor"})
_MOST_TEST_FILES = 200
_LARGEST_FILE = 2_000_000


class Proposal(Struct, frozen=True):
    check: str
    setup: str = ""


def propose_check(root: Path) -> Proposal | None:
    """A project in several languages gets the checks of all that it declares; `make` is the last resort."""
    found = [proposal for propose in (_propose_node, _propose_cargo, _propose_go) if (proposal := propose(root))]
    make = _propose_make(root)
    # A few Python files among other code are its scripts, not its test suite.
    if (_is_python_package(root) or not (found or make)) and (python := _propose_python(root)):
        found.insert(0, python)
    if not found:
        return make
    return Proposal(" && ".join(each.check for each in found), " && ".join(each.setup for each in found if each.setup))


def _propose_node(root: Path) -> Proposal | None:
    try:
        package = json.loads(_read(root / "package.json"))
    except (ValueError, RecursionError):
        return None
    script = _table(package, "scripts").get("test")
    if not script or "no test specified" in str(script):
        return None
    named = str(package.get("packageManager", ""))
    for tool, lock in (("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock"), ("bun", "bun.lock")):
        if (locked := (root / lock).exists()) or named.startswith(tool):
            runner = tool if shutil.which(tool) or tool == "bun" else f"corepack {tool}"
            frozen = "--immutable" if (root / ".yarnrc.yml").exists() else "--frozen-lockfile"
            return Proposal(f"{runner} run test", f"{runner} install {frozen}" if locked else f"{runner} install")
    if (root / "package-lock.json").exists() or (root / "npm-shrinkwrap.json").exists():
        return Proposal("npm test", "npm ci")
    needs_packages = any(package.get(key) for key in ("dependencies", "devDependencies", "workspaces"))
    return Proposal("npm test", "npm install --no-package-lock" if needs_packages else "")


def _propose_cargo(root: Path) -> Proposal | None:
    if not (root / "Cargo.toml").is_file():
        return None
    return Proposal("cargo test --workspace" if "workspace" in _read_toml(root / "Cargo.toml") else "cargo test")


def _propose_go(root: Path) -> Proposal | None:
    return Proposal("go test ./...") if (root / "go.mod").is_file() else None


def _propose_make(root: Path) -> Proposal | None:
    text = "\n".join(_read(root / name) for name in ("GNUmakefile", "makefile", "Makefile"))
    target = next((name for name in ("test", "check", "tests") if re.search(rf"^{name} *:(?!=)", text, re.M)), None)
    return Proposal(f"make {target}") if target else None


def _is_python_package(root: Path) -> bool:
    pyproject = _read_toml(root / "pyproject.toml")
    declared = "project" in pyproject or "build-system" in pyproject or _table(pyproject, "tool", "poetry")
    return bool(declared) or (root / "setup.py").is_file()


def _propose_python(root: Path) -> Proposal | None:
    tests = _find_python_tests(root)
    settings = "".join(_read(root / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini", "setup.py"))
    names_pytest = "pytest" in settings or any((root / name).exists() for name in ("pytest.ini", "conftest.py"))
    if not tests and not names_pytest:
        return None
    arguments = (not names_pytest and _choose_unittest(root, tests)) or "pytest -q"
    needs_pytest = arguments.startswith("pytest")
    if (root / "poetry.lock").exists() and shutil.which("poetry"):
        return Proposal(f"poetry run python -m {arguments}", "poetry install")
    if (root / "uv.lock").exists() and shutil.which("uv"):
        return Proposal(f".venv/bin/python -m {arguments}", _sync_with_uv(root, needs_pytest))
    package = _is_python_package(root)
    check = f"{'PYTHONPATH=src ' if not package and (root / 'src').is_dir() else ''}{{}} -m {arguments}"
    wanted = _list_requirements(root)
    if not wanted and (not needs_pytest or _has_pytest()):
        return Proposal(check.replace("{}", "python3", 1))
    install = shlex.join([*wanted, *["pytest"] * (needs_pytest and "pytest" not in wanted)])
    if shutil.which("uv"):
        setup = f"uv venv -q --allow-existing && uv pip install -q {install}"
    else:
        setup = f"python3 -m venv .venv && echo '*' > .venv/.gitignore && .venv/bin/python -m pip install -q {install}"
    return Proposal(check.replace("{}", ".venv/bin/python", 1), setup)


def _find_python_tests(root: Path) -> list[Path]:
    found: list[Path] = []
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_SEARCHED)
        found += [Path(folder, name) for name in sorted(files) if re.fullmatch(r"(tests?|test_.*|.*_test)\.py", name)]
        if len(found) >= _MOST_TEST_FILES:
            break
    return found


def _choose_unittest(root: Path, tests: list[Path]) -> str | None:
    """Only where its discovery finds every test. pytest runs the rest, and unittest's cases too."""
    for test in tests:
        text = _read(test)
        if "unittest" not in text or not test.name.startswith("test"):
            return None
        if re.search(r"pytest|^(async )?def test|^class Test\w*:", text, re.M):
            return None
    folders = {test.parent.relative_to(root) for test in tests}
    if all((root / part / "__init__.py").exists() for each in folders for part in (each, *each.parents) if part.name):
        return "unittest"
    return f"unittest discover -s {shlex.quote(str(folders.pop()))}" if len(folders) == 1 else None


def _has_pytest() -> bool:
    probe = "python3 -c 'import importlib.util as u; exit(not u.find_spec(\"pytest\"))'"
    return subprocess.run(probe, shell=True, cwd="/", capture_output=True).returncode == 0


def _sync_with_uv(root: Path, needs_pytest: bool) -> str:
    extras, groups = _choose_extras_and_groups(root)
    options = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
    if _table(_read_toml(root / "pyproject.toml"), "tool", "uv", "workspace"):
        options.append("--all-packages")
    setup = shlex.join(["uv", "sync", "-q", "--frozen", *options])
    locked = 'name = "pytest"' in _read(root / "uv.lock")
    return f"{setup} && uv pip install -q pytest" if needs_pytest and not locked else setup


def _choose_extras_and_groups(root: Path) -> tuple[list[str], list[str]]:
    """Those meant for tests or, failing that, for development, which usually brings much more."""
    pyproject = _read_toml(root / "pyproject.toml")
    extras = [*_table(pyproject, "project", "optional-dependencies"), *_table(pyproject, "tool", "poetry", "extras")]
    with contextlib.suppress(configparser.Error):
        parser = configparser.ConfigParser(interpolation=None)
        parser.read_string(_read(root / "setup.cfg"))
        extras += parser.options("options.extras_require")
    if "extras_require" in (script := _read(root / "setup.py")):
        extras += re.findall(r"""["'](\w+)["'] *(?::|\] *=)""", script)
    groups = _table(pyproject, "dependency-groups")
    names = _TEST_NAMES if set(_TEST_NAMES) & {*extras, *groups} else _DEV_NAMES
    return [name for name in names if name in extras], [name for name in names if name in groups]


def _list_requirements(root: Path) -> list[str]:
    """Arguments for `pip install`: the project itself, and what its tests need."""
    pyproject = _read_toml(root / "pyproject.toml")
    extras, groups = _choose_extras_and_groups(root)
    wanted = ["-e", f".[{','.join(extras)}]" if extras else "."] if _is_python_package(root) else []
    wanted += _expand_groups(_table(pyproject, "dependency-groups"), groups)
    poetry = _table(pyproject, "tool", "poetry")
    wanted += _table(poetry, "dev-dependencies")
    wanted += [package for name in (*_TEST_NAMES, "dev") for package in _table(poetry, "group", name, "dependencies")]
    files = _find_requirement_files(root, _TEST_NAMES)
    if not (files or extras or groups):
        files = _find_requirement_files(root, _DEV_NAMES)
    if not _is_python_package(root) or not (files or extras or groups):
        files += ["requirements.txt"] * (root / "requirements.txt").is_file()
    return [*wanted, *(argument for file in files for argument in ("-r", file))]


def _find_requirement_files(root: Path, names: Iterable[str]) -> list[str]:
    forms = ("requirements-{}", "requirements_{}", "{}-requirements", "{}_requirements", "requirements/{}")
    files = [f"{form.format(name)}.txt" for name in names for form in (*forms, "{}/requirements")]
    return [file for file in files if (root / file).is_file()]


def _expand_groups(groups: dict[str, Any], names: list[str]) -> list[str]:
    """Spelt out, because the pip in a new environment is often too old for `--group`."""
    requirements, names = [], list(names)
    for name in names:
        for item in groups[name] if isinstance(groups.get(name), list) else ():
            if isinstance(item, str):
                requirements.append(item)
            elif isinstance(item, dict) and (included := str(item.get("include-group"))) not in names:
                names.append(included)
    return requirements


def _read(file: Path) -> str:
    if not file.is_file() or not os.access(file, os.R_OK):
        return ""
    with file.open(encoding="utf-8-sig", errors="replace") as opened:
        return opened.read(_LARGEST_FILE)


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_read(file))
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
