"""Finds a program that will do, or installs our pinned copy without root."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from factory import paths
from factory.errors import FactoryError
from factory.programs.catalogue import CATALOGUE

Progress = Callable[[str], None]

INSTALL_SECONDS = 900
# Written last. A conda prefix cannot be moved into place, so this file is what makes an install atomic.
_READY = ".ready"
_found: dict[tuple[str | None, ...], Path] = {}


def find(name: str) -> Path | None:
    """The program if it is here, in a version that will do. Never installs."""
    key = (name, *map(os.environ.get, ("PATH", "FACTORY_PROGRAMS", "XDG_DATA_HOME", "HOME", "FACTORY_OMA")))
    if (known := _found.get(key)) and known.exists():
        return known
    if name == "oma" and (choice := os.environ.get("FACTORY_OMA")):
        folder = Path(choice).expanduser().absolute()
        return folder if choice.lower() != "off" and (folder / "node_modules" / CATALOGUE[name].npm).is_dir() else None
    # Ours first: once a tmux server of ours runs, its clients must stay the same version.
    if found := _find_ours(name) or _find_on_path(name):
        _found[key] = found
    return found


def require(name: str, progress: Progress | None = None) -> Path:
    """The program, installed first if need be."""
    if found := find(name):
        return found
    if obstacle := why_not_installable(name):
        raise FactoryError(obstacle)
    installed = _install(name, progress or (lambda _: None))
    if name == "pi":
        for tool in ("rg", "fd"):
            with contextlib.suppress(FactoryError):  # costs pi one tool, and doctor says so
                require(tool, progress)
    return installed


def why_not_installable(name: str) -> str | None:
    entry = CATALOGUE[name]
    if name == "oma" and (choice := os.environ.get("FACTORY_OMA")):
        if choice.lower() == "off":
            return "OMA is turned off by FACTORY_OMA=off."
        return f"FACTORY_OMA names {choice}, which holds no node_modules/{entry.npm}. Correct it or unset it."
    return None if entry.installable else f"{name} is not installed. {entry.advice}"


def path_entries() -> list[Path]:
    """Folders for the end of an agent's PATH: the tools that pi calls, where the person has none."""
    return [tool.parent for name in ("rg", "fd", "git") if (tool := _find_ours(name))]


def own_folder(name: str) -> Path:
    return paths.programs_dir().absolute() / f"{name}-{CATALOGUE[name].version}"


def read_version(name: str, program: Path) -> str:
    """What the program says its version is, or nothing."""
    found = re.search(r"\d+(\.\d+)+[a-z]?", _ask(program, CATALOGUE[name].version_flag))
    return found[0] if found else ""


def _ask(program: Path, *arguments: str) -> str:
    try:
        return subprocess.check_output(
            [program, *arguments], stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, errors="replace", timeout=20
        )
    except (OSError, subprocess.SubprocessError):
        return ""


def _find_ours(name: str) -> Path | None:
    return _locate(name) if (own_folder(name) / _READY).exists() else None


def _locate(name: str) -> Path | None:
    entry, folder = CATALOGUE[name], own_folder(name)
    if entry.file:
        return next(folder.glob(entry.file), None)
    if entry.npm:
        return folder if (folder / "node_modules" / entry.npm).is_dir() else None
    return program if (program := folder / "bin" / name).exists() else None


def _find_on_path(name: str) -> Path | None:
    entry = CATALOGUE[name]
    if entry.npm or not (found := shutil.which(name)):
        return None
    program = Path(found).absolute()
    if name == "node":
        # A version manager's shim picks a Node by folder, and a task's folder may ask for an old one.
        program = Path(_ask(program, "-p", "process.execPath").strip() or program)
    if entry.oldest and tuple(map(int, re.findall(r"\d+", read_version(name, program)))) < entry.oldest:
        return None
    return program


def _install(name: str, progress: Progress) -> Path:
    from filelock import FileLock, Timeout

    entry, folder = CATALOGUE[name], own_folder(name)
    npm = _find_npm(progress) if entry.npm else None
    label = f"{name} {entry.version}"
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder.parent / f".{name}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            progress(f"Waiting for another install of {label}")
            lock.acquire()
        try:
            if found := _find_ours(name):
                return found
            progress(f"Installing {label}")
            shutil.rmtree(folder, ignore_errors=True)  # what an interrupted install left
            folder.mkdir(exist_ok=True)
            _download(name, npm)
            if not (found := _locate(name)):
                raise OSError("its package holds nothing for this kind of machine")
            (folder / _READY).touch()
        finally:
            lock.release()
    except (OSError, subprocess.TimeoutExpired) as error:
        oldest = f" {'.'.join(map(str, entry.oldest))} or newer" if entry.oldest else ""
        other_way = "" if npm else f", or put {name}{oldest} on PATH"
        raise FactoryError(
            f"Could not install {label} into {folder.parent}: {error}\n"
            f"Check the network and the disk, then run `factory setup`{other_way}."
        ) from error
    progress(f"Installed {label}")
    return found


def _find_npm(progress: Progress) -> Path:
    npm = require("node", progress).with_name("npm")
    # Some distributions package Node without npm.
    return npm if npm.exists() else _install("node", progress).with_name("npm")


def _download(name: str, npm: Path | None) -> None:
    entry, folder = CATALOGUE[name], own_folder(name)
    env = dict(os.environ)
    command: list[str | Path]
    if npm:
        pins = {entry.npm: entry.version, **dict(entry.beside)}
        (folder / "package.json").write_text(json.dumps({"private": True, "type": "module", "dependencies": pins}))
        command = [npm, "install", "--prefix", folder, "--ignore-scripts", "--include=optional", "--loglevel=error"]
        command += ["--no-audit", "--no-fund", "--no-update-notifier", "--no-global"]
        env["PATH"] = os.pathsep.join([str(npm.parent), *os.get_exec_path()])
    else:
        spec = f"{entry.conda}=={entry.version}"
        command = [sys.executable, "-m", "factory.programs.conda", spec, folder, folder.parent / "downloads"]
    done = subprocess.run(
        command,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=INSTALL_SECONDS,
    )
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"the installer exited with {done.returncode}"]
        raise OSError(" ".join(lines[:3]) if npm else lines[-1])
