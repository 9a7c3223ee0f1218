"""What we remember of a project's open interface, shared by every process that steers it."""

import contextlib
import fcntl
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from factory.paths import Project, write_atomically
from layouts.driver import Driver
from layouts.keepers import Keeper
from layouts.panes import python_module

Multiplexer = Literal["tuios", "tmux"]


class Record(msgspec.Struct):
    on: Multiplexer
    program: str
    socket: str
    commands: dict[str, list[str] | None] = {}
    # Page number -> content -> its keeper. A page that has never been shown holds only PLACEHOLDER.
    pages: dict[int, dict[str, Keeper]] = {}


PLACEHOLDER = ""


def session_name(project: Project) -> str:
    """Safe in a target, a format and a file name, and different for two folders with one name."""
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', project.name).strip('-')[:24] or 'factory'}-{project.id[:6]}"


def session_folder(project: Project) -> Path:
    """Its path never needs quoting, so it may be typed into any shell or written in a tmux hook."""
    return project.runtime / "interface"


def read_record(project: Project) -> Record | None:
    try:
        return msgspec.json.decode((session_folder(project) / "record.json").read_bytes(), type=Record)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def write_record(project: Project, record: Record) -> None:
    write_atomically(session_folder(project) / "record.json", msgspec.json.encode(record).decode())


def write_scripts(project: Project) -> None:
    folder = session_folder(project)
    write_atomically(folder / "keeper.sh", Path(__file__).with_name("keeper.sh").read_text())
    settle = shlex.join(python_module("layouts", "settle", str(project.root)))
    write_atomically(folder / "settle.sh", f"exec {settle} > {folder}/settle.log 2>&1\n")


def erase(project: Project) -> None:
    shutil.rmtree(session_folder(project), ignore_errors=True)


@contextlib.contextmanager
def lock(project: Project) -> Iterator[None]:
    """One process at a time changes the panes."""
    with (project.runtime / "interface.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def connect(project: Project, record: Record) -> Driver:
    place = (record.program, record.socket, session_name(project), session_folder(project))
    if record.on == "tuios":
        from layouts.tuios import Tuios

        return Tuios(*place)
    from layouts.tmux import Tmux

    return Tmux(*place)
