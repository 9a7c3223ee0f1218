"""The CEO's tools for reading a project. They see only what git would: nothing ignored, and nothing outside."""

import asyncio
import os
import tempfile
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path, PurePosixPath
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired, run
from threading import Timer
from typing import Any

import msgspec

from factory.errors import BadInput, FactoryError
from factory.model.agent import Tool
from factory.paths import Project
from factory.programs import install

MAX_OUTPUT = 24_000  # characters
MAX_ENTRIES = 300
MAX_MATCHES = 100
MAX_LINES = 1_000
MAX_LINE = 2_000
MAX_FILE = 20_000_000  # bytes
SECONDS = 30
PRIVATE = frozenset({".git", ".factory"})

_PATH = {"type": "string", "description": "Relative to the project's root"}
TOOLS = (
    Tool(
        name="list_files",
        description="List the files under a folder of the project.",
        parameters={"type": "object", "properties": {"path": _PATH}},
    ),
    Tool(
        name="read_file",
        description="Read a text file of the project.",
        parameters={
            "type": "object",
            "properties": {"path": _PATH, "from_line": {"type": "integer", "minimum": 1}},
            "required": ["path"],
        },
    ),
    Tool(
        name="search_text",
        description="Find the lines that match a regular expression. A lower-case pattern matches any case.",
        parameters={
            "type": "object",
            "properties": {"pattern": {"type": "string"}, "path": _PATH},
            "required": ["pattern"],
        },
    ),
)


class _Arguments(msgspec.Struct, frozen=True):
    path: str = ""
    pattern: str = ""
    from_line: int = 1


async def call(project: Project, tool: str, arguments: dict[str, Any]) -> str:
    action = {"list_files": _list, "read_file": _read, "search_text": _search}.get(tool)
    if action is None:
        raise BadInput(f"There is no tool named {tool}.")
    try:
        return await asyncio.to_thread(action, project, msgspec.convert(arguments, _Arguments))
    except (ValueError, OSError) as error:
        raise BadInput(f"{tool} failed: {error}") from error


def visible_files(project: Project, under: str = ".") -> list[str]:
    """Paths from the root, in order. A tracked file that an ignore rule names is left out too."""
    with tempfile.TemporaryDirectory() as scratch:
        git = [str(install.require("git")), "--literal-pathspecs", "-c", "core.fsmonitor=false"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        if not project.has_repository:  # a borrowed repository makes its .gitignore count
            run([*git, "init", "-q", "--bare", "--template=", scratch], env=environment, check=True)
            git += [f"--git-dir={scratch}", "--work-tree=."]
        try:
            listed = run(
                [*git, "ls-files", "-z", "--others", "--exclude-standard", "--", under],
                cwd=project.root,
                env=environment | {"GIT_INDEX_FILE": f"{scratch}/none"},  # with no index, every file is an "other"
                capture_output=True,
                timeout=SECONDS,
            )
        except TimeoutExpired:
            raise FactoryError(f"Listing {project.root / under} took more than {SECONDS} seconds.") from None
    if listed.returncode:
        raise FactoryError(f"git cannot list {project.root}: {listed.stderr.decode(errors='replace').strip()}")
    names = os.fsdecode(listed.stdout).split("\0")
    return [name for name in names if name and PRIVATE.isdisjoint(name.lower().split("/"))]


def locate(project: Project, path: str) -> str:
    """Where `path` really leads, from the root."""
    real = Path(os.path.realpath(project.root / path))
    if not real.is_relative_to(project.root):
        raise BadInput(f"{path} is outside the project.")
    return real.relative_to(project.root).as_posix()


def _files_under(project: Project, path: str) -> tuple[str, list[str]]:
    place = locate(project, path)
    files = visible_files(project, place)
    if not files and place != ".":
        raise BadInput(f"{path} does not exist, or is ignored or private.")
    return place, files


def _list(project: Project, arguments: _Arguments) -> str:
    place, files = _files_under(project, arguments.path)
    if len(files) > MAX_ENTRIES:
        depth = len(PurePosixPath(place).parts) + 1
        counts = Counter(
            "/".join(parts[:depth]) + "/" * (len(parts) > depth) for parts in (name.split("/") for name in files)
        )
        files = [f"{name} ({count} files)" if name.endswith("/") else name for name, count in counts.items()]
        files.sort(key=lambda name: not name.endswith(" files)"))
    shown = _fit(iter(files), MAX_ENTRIES)
    if len(shown) < len(files):
        shown.append(f"[{len(files) - len(shown)} more entries]")
    return "\n".join(shown) or "The project has no files."


def _read(project: Project, arguments: _Arguments) -> str:
    place, _ = _files_under(project, arguments.path)
    file = project.root / place
    if not file.is_file():
        raise BadInput(f"{arguments.path} is not a file. Use list_files for a folder.")
    if file.stat().st_size > MAX_FILE:
        raise BadInput(f"{arguments.path} is larger than {MAX_FILE // 1_000_000} MB.")
    first = max(arguments.from_line, 1)
    with file.open(encoding="utf-8-sig", errors="replace") as lines:
        shown = _fit((line.rstrip("\n") for line in islice(lines, first - 1, None)), MAX_LINES)
        lines.seek(0)
        total = sum(1 for _ in lines)
    if any("\0" in line for line in shown):
        raise BadInput(f"{arguments.path} is not UTF-8 text.")
    if (following := first + len(shown)) <= total:
        shown.append(f"[The file has {total} lines. Continue with from_line={following}.]")
    return "\n".join(shown) if shown else f"[The file has {total} lines.]"


def _search(project: Project, arguments: _Arguments) -> str:
    place, files = _files_under(project, arguments.path)
    with closing(_matches(project, arguments.pattern, place, frozenset(files))) as matches:
        shown = _fit(matches, MAX_MATCHES)
        if len(shown) == MAX_MATCHES or sum(map(len, shown)) > MAX_OUTPUT:
            shown.append("[There may be more. Narrow the pattern or the path.]")
    return "\n".join(shown) or "No matches."


def _matches(project: Project, pattern: str, place: str, files: frozenset[str]) -> Generator[str, None, None]:
    """ripgrep's own ignore rules only save time here: `files` decides what is shown."""
    command = [
        str(install.require("rg")),
        *("--no-config", "--no-messages", "--hidden", "--no-require-git", "--no-ignore-dot"),
        *("--no-ignore-parent", "--glob=!.git", "--glob=!.factory", f"--max-filesize={MAX_FILE}", "--sort=path"),
        *("--null", "--with-filename", "--line-number", "--smart-case", "--crlf"),
        *("--max-columns=200", "--max-columns-preview", f"--regexp={pattern}", "--", f"./{place}"),
    ]
    with Popen(command, cwd=project.root, stdin=DEVNULL, stdout=PIPE, stderr=PIPE) as search:
        assert search.stdout and search.stderr
        deadline = Timer(SECONDS, search.kill)
        deadline.start()
        try:
            for line in search.stdout:
                name, _, match = line.partition(b"\0")
                if (path := os.path.normpath(os.fsdecode(name))) in files:
                    yield f"{path}:{match.decode(errors='replace').rstrip()}"
            if complaint := search.stderr.read().decode(errors="replace").strip():
                raise BadInput(f"The search failed: {complaint[:MAX_LINE]}")
            if search.wait() < 0:
                yield f"[The search was stopped after {SECONDS} seconds. Narrow the path.]"
        finally:
            deadline.cancel()
            search.kill()


def _fit(lines: Iterator[str], most: int) -> list[str]:
    """The first lines, up to the one that fills the output."""
    kept, size = [], 0
    for line in islice(lines, most):
        kept.append(line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]} [line cut]")
        size += len(kept[-1])
        if size > MAX_OUTPUT:
            break
    return kept
