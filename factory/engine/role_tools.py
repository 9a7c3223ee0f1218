"""What a role's settings add to its worker: commands as tools, skills and context files."""

import asyncio
import posixpath
import re
import shlex
import shutil
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from factory.agents.pi.events import Called
from factory.engine.folders import reach_of
from factory.errors import BadInput
from factory.git.worktree import task_folder
from factory.launcher import launch
from factory.launcher.view import list_own_places
from factory.model.agent import Tool
from factory.model.settings import Role
from factory.model.task import Task
from factory.paths import Project

if TYPE_CHECKING:
    from factory.engine.core import Engine

_PIS_OWN = ("read", "write", "edit", "bash", "ls", "grep", "find", "ask_user_question", "read_web_page")
_PARAMETERS = {"type": "object", "properties": {"arguments": {"type": "array", "items": {"type": "string"}}}}
_PLACES_ARGUMENTS = re.compile(r"\$\{?[@*]")
_MOST_CHARACTERS = 100_000


class _Arguments(msgspec.Struct, frozen=True):
    arguments: tuple[str, ...] = ()


def command_tools(name: str, role: Role, others: Sequence[Tool]) -> list[Tool]:
    for tool, given in role.tools.items():
        if tool.lower() in (*_PIS_OWN, *(other.name for other in others)):
            raise BadInput(f"[roles.{name}] has a tool named {tool}, and so has every worker. Give it another name.")
        if not given.command.strip() or "\0" in given.command:
            raise BadInput(f"The tool {tool} under [roles.{name}] has no command that can run.")
    return [
        Tool(name=tool, description=f"{given.description} Runs `{given.command}`.".strip(), parameters=_PARAMETERS)
        for tool, given in role.tools.items()
    ]


async def run_command(engine: "Engine", task: Task, role: Role, called: Called) -> str:
    """The shell gets the arguments as its own, so it never reads them as code."""
    try:
        arguments = msgspec.convert(called.arguments, _Arguments).arguments
    except msgspec.ValidationError as error:
        raise BadInput(f"{called.tool} takes a list of arguments. {error}.") from None
    if any("\0" in argument for argument in arguments) or sum(map(len, arguments)) > _MOST_CHARACTERS:
        raise BadInput(f"The arguments may hold no NUL, and at most {_MOST_CHARACTERS:,} characters.")
    command = role.tools[called.tool].command.replace("\r\n", "\n").strip().removesuffix(";")
    if arguments and not _PLACES_ARGUMENTS.search(command):
        if not _takes_more_words(command):
            raise BadInput(f"{called.tool} takes no arguments.")
        command += ' "$@"'
    argv = [shutil.which("bash") or "/bin/sh", "-c", command, called.tool, *arguments]
    reach, limit = reach_of(engine, role, task_folder(engine.project, task)), engine.settings.project.check_timeout
    ran = await launch.run(await asyncio.to_thread(launch.prepare, engine.project, argv, reach), limit)
    ending = f"timed out after {limit:g} seconds" if ran.timed_out else f"exited with {ran.code}"
    engine.log(task, "tool.ran", f"{called.tool} {ending}")
    return f"{ran.output.rstrip()}\n[{ending}]".strip()


def _takes_more_words(command: str) -> bool:
    """After `&` or `|`, or with nothing but variables before it, an argument would itself be run as a command."""
    words = shlex.shlex(command, posix=True, punctuation_chars=";&|()<>\n")
    words.whitespace, words.whitespace_split, words.commenters = " \t", True, ""
    try:
        last = list(takewhile(lambda word: word.strip(";&|()\n") or not word, reversed(list(words))))
    except ValueError:
        return False
    names_a_program = not all(re.match(r"\w+=", word) for word in last)
    return names_a_program and not command.endswith(("<", ">")) and not any(word.startswith("#") for word in last)


def skills(project: Project, name: str, role: Role) -> tuple[Path, ...]:
    """A confined worker is let into these, so each must really be a skill, and none of our own places."""
    found = []
    for written in role.skills:
        path = (project.root / Path(written.strip()).expanduser()).resolve()
        path = path.parent if path.name == "SKILL.md" else path  # its scripts lie beside it
        wide = any(place.is_relative_to(path) for place in (project.root, Path.home().resolve()))
        if wide or any(path.is_relative_to(place) for place in list_own_places(project)):
            raise BadInput(f"The skill {written!r} under [roles.{name}] needs a folder of its own, outside .factory/.")
        is_file = path.suffix == ".md" and path.is_file()
        if not (is_file or (path / "SKILL.md").is_file() or any(path.glob("*/SKILL.md"))):
            raise BadInput(f"The skill {written!r} under [roles.{name}] is missing: {path} holds no SKILL.md.")
        found.append(path)
    return tuple(dict.fromkeys(found))


def context_files(name: str, role: Role) -> tuple[str, ...]:
    paths = tuple(dict.fromkeys(posixpath.normpath(written.strip()) for written in role.context_files))
    if outside := [path for path in paths if path.split("/")[0] in ("", "..", "~")]:
        raise BadInput(f"context_files under [roles.{name}] takes paths from the project's root, not {outside[0]!r}.")
    return paths
