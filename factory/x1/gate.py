"""This machine's X1 result. No provider beyond loopback is used without a current pass."""

import hashlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import msgspec

from factory import paths
from factory.errors import FactoryError
from factory.programs.catalogue import CATALOGUE

NOT_COVERED = "It does not cover unregistered passwords in prose, images, or a value that an agent disguises."
# The trial inherits nothing else, so it meets none of the person's keys, settings or web proxies.
_INHERITED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "PYTHONPATH", "FACTORY_CONFINEMENT")


class X1Status(msgspec.Struct, frozen=True):
    passed: bool
    detail: str


class _Result(msgspec.Struct, frozen=True):
    status: X1Status
    versions: dict[str, str]
    at: float


def status() -> X1Status:
    """The stored result, if it is for the versions that are installed now."""
    result = _read()
    if result is None:
        return X1Status(False, "X1 has not been run on this machine.")
    if changed := [name for name, version in _versions().items() if result.versions.get(name) != version]:
        return X1Status(False, f"X1 has not been run since {' and '.join(changed)} changed.")
    return result.status


def prove(progress: Callable[[str], None] = lambda _: None, seed: int | None = None) -> X1Status:
    """Run X1 and store the result. Whoever asks meanwhile waits, and shares it."""
    from filelock import FileLock

    asked = time.time()
    with FileLock(paths.data_dir() / "x1.lock"):
        if seed is None and (result := _read()) and asked < result.at <= time.time():
            return status()
        seed = int.from_bytes(os.urandom(4)) if seed is None else seed
        progress(f"X1: proving that secrets stay on this machine (seed {seed})")
        try:
            faults = _run_trial(seed, progress)
        except (FactoryError, OSError) as error:
            faults = [f"It could not run: {error}"]
        if faults:
            more = f" (and {len(faults) - 3} more)" if faults[3:] else ""
            found = X1Status(False, f"X1 failed with seed {seed}. {' '.join(faults[:3])}{more}")
        else:
            found = X1Status(True, f"X1 passed on {time.strftime('%Y-%m-%d')} with seed {seed}. {NOT_COVERED}")
        paths.write_atomically(_file(), msgspec.json.encode(_Result(found, _versions(), time.time())).decode())
        return found


def _run_trial(seed: int, progress: Callable[[str], None]) -> list[str]:
    from factory.programs.install import require

    for name in ("git", "tmux", "node", "pi", "pi-durable"):
        require(name, progress)
    with tempfile.TemporaryDirectory(prefix="factory-x1-", ignore_cleanup_errors=True) as scratch:
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env |= {f"XDG_{name}_HOME": f"{scratch}/{name.lower()}" for name in ("CONFIG", "DATA", "STATE", "CACHE")}
        env |= {"FACTORY_PROGRAMS": str(paths.programs_dir().absolute()), "FACTORY_OMA": "off"}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        log, verdict = Path(scratch, "engine.log"), Path(scratch, "faults.json")
        # In a session of its own: after Ctrl-C it still ends its workers, as it does once nobody reads it.
        argv = [sys.executable, "-P", "-m", "factory.x1", str(seed), scratch]
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                argv,
                env=env,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                start_new_session=True,
            ) as trial,
        ):
            for line in trial.stdout or ():
                progress(f"X1: {line.strip()}")
        if not verdict.exists():
            raise FactoryError(log.read_text(errors="replace").strip().rpartition("\n")[2] or "it was killed.")
        return msgspec.json.decode(verdict.read_bytes(), type=list[str])


def _file() -> Path:
    return paths.data_dir() / "x1.json"


def _read() -> _Result | None:
    try:
        return msgspec.json.decode(_file().read_bytes(), type=_Result)
    except (OSError, msgspec.DecodeError):
        return None


@cache
def _versions() -> dict[str, str]:
    from importlib.metadata import version

    # With a digest of the code that guards the wire, since a checkout changes and keeps its version.
    package = Path(paths.__file__).parent
    sources = sorted(file for part in ("proxy", "redaction") for file in (package / part).glob("*.py"))
    code = hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()[:12]
    return {
        "factory": f"{version('factory')}+{code}",
        "pi": CATALOGUE["pi"].version,
        "the scanner": version("kingfisher-secret-scanner"),
    }
