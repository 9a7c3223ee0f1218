"""Handing a file or an address to another program."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from factory.errors import FactoryError
from panels.kit.shell import Shell

# A desktop runs these rather than shows them, and an agent may have written them.
_LAUNCHERS = ".app .appimage .bat .command .desktop .exe .fileloc .inetloc .jar .msi .scpt .terminal .tool .workflow"
_FAILS_WITHIN = 3  # seconds; an opener may stay for as long as its window does


def run_in_pane(panel: Shell, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
    """Lends the pane to a terminal program until that ends."""
    if not shutil.which(command[0]):
        raise FactoryError(f"{command[0]} was not found.")
    failure = ""
    with panel.suspend():  # an error inside would leave the panel suspended
        try:
            code = subprocess.call(command, cwd=panel.project.root, env=os.environ | dict(env or {}))
            failure = f"{Path(command[0]).name} ended with exit code {code}." if code else ""
        except OSError as error:
            failure = str(error)
    if failure:
        raise FactoryError(failure)


def editor_command(path: Path) -> list[str]:
    chosen = os.environ.get("VISUAL") or os.environ.get("EDITOR") or shutil.which("nano") or shutil.which("vi") or ""
    with suppress(ValueError):
        if (words := shlex.split(chosen)) and shutil.which(words[0]):
            return [*words, str(path)]
    raise FactoryError(f"The editor {chosen or 'vi'} was not found. Set EDITOR, and open the interface again.")


def open_outside(target: Path | str) -> None:
    """A file or a web address, in the desktop's own program. Call it in a thread."""
    if isinstance(target, str) and not target.startswith(("http://", "https://")):
        raise FactoryError(f"{target} is not a web address.")
    if isinstance(target, Path) and (
        target.resolve().suffix.lower() in _LAUNCHERS.split() or (target.is_file() and target.stat().st_mode & 0o111)
    ):
        raise FactoryError(f"{target.name} is a program, and opening it might run it. Press e to edit it.")
    refusal = FactoryError(f"Nothing on this machine could open {target}")
    if not (opener := shutil.which("open" if sys.platform == "darwin" else "xdg-open")):
        raise refusal
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([opener, target], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    with suppress(subprocess.TimeoutExpired):
        if process.wait(_FAILS_WITHIN):
            raise refusal
