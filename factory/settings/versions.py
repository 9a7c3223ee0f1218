"""Every version of a project's settings file, kept as one numbered file each. Writers hold the folder's lock."""

import time
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from factory.model.settings import STANDING_ROLES
from factory.paths import Project, write_atomically


class Version(msgspec.Struct, frozen=True, kw_only=True):
    number: int
    time: float  # seconds since the epoch
    summary: str
    text: str


def _folder(project: Project) -> Path:
    return project.folder / "settings-history"


def numbers(project: Project) -> list[int]:
    return sorted(int(path.stem) for path in _folder(project).glob("*.json") if path.stem.isdecimal())


def read(project: Project, number: int) -> Version | None:
    """A damaged version is as good as missing: it must not stop the settings from loading."""
    try:
        return msgspec.json.decode((_folder(project) / f"{number}.json").read_bytes(), type=Version)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def keep(project: Project, text: str, cause: str = "", when: float | None = None) -> None:
    """Add the text as a version, unless it is the latest already."""
    last = max(numbers(project), default=0)
    previous = read(project, last)
    if previous and previous.text == text:
        return
    changed = _summarise(previous.text if previous else "", text) if text or previous else "The defaults"
    summary = f"{cause}: {changed}" if cause and (text or previous) else changed
    version = Version(number=last + 1, time=when or time.time(), summary=summary, text=text)
    write_atomically(_folder(project) / f"{version.number}.json", msgspec.json.encode(version).decode(), 0o600)


def _summarise(before: str, after: str) -> str:
    old, new = _values(before) or {}, _values(after)
    if new is None:
        return "not valid TOML"
    came, went = _roles(new) - _roles(old), _roles(old) - _roles(new)
    new, old = ({k: v for k, v in values.items() if not _roles([k]) & (came | went)} for values in (new, old))
    changes = [f"role {name} {what}" for what, names in (("added", came), ("removed", went)) for name in sorted(names)]
    changes += [f"{key} = {value}" for key, value in new.items() if old.get(key) != value]
    changes = [change if len(change) <= 80 else f"{change[:79]}…" for change in changes]
    changes += [f"{key} removed" for key in old if key not in new and not any(k.startswith(f"{key}.") for k in new)]
    more = f" and {len(changes) - 4} more" if len(changes) > 4 else ""
    return "; ".join(changes[:4]) + more or "comments or layout only"


def _roles(keys: Iterable[str]) -> set[str]:
    return {key.split(".")[1] for key in keys if key.startswith("roles.")} - set(STANDING_ROLES)


def _values(text: str) -> dict[str, str] | None:
    try:
        tables: list[tuple[str, dict[str, Any]]] = [("", tomllib.loads(text))]
    except (ValueError, RecursionError):
        return None
    values = {}
    for prefix, table in tables:
        for key, value in table.items():
            # An empty table counts only where it adds something: the standing roles exist without one.
            if isinstance(value, dict) and (value or not prefix or key in STANDING_ROLES):
                tables.append((f"{prefix}{key}.", value))
            else:
                values[prefix + key] = msgspec.json.encode(value).decode()
    return values
