"""`.factory/settings.toml`. This module is its only writer, apart from the person's editor."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import structs

from factory.errors import BadInput, Conflict, NotFound
from factory.model.settings import CEO, DOCUMENTER, REVIEWER, STANDING_ROLES, Role, Settings
from factory.paths import Project, write_atomically
from factory.settings import toml_file, versions
from factory.settings.catalogue import catalogue
from factory.settings.shapes import BadKey, convert
from factory.settings.shell_command import typesetting_fault
from factory.settings.versions import Version

PERMISSIONS = ("may_merge", "may_change_tests", "may_run_commands", "may_use_network")
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}", re.IGNORECASE | re.ASCII)
_NAME_RULE = "must start with a letter and hold at most 40 letters, digits, - and _"

_STARTER = """\
# Settings of this project. A change applies to the next task. `factory settings` shows them all.

[project]
# check = "pytest -q"    # must pass before a change merges; without it, one is proposed from the project's files
# setup = "uv sync"      # prepares each task's fresh folder
# workers = 3

[roles.developer]        # every role without a model of its own uses this one's
# provider = "anthropic"
# model = "NAME"
# budget = 5.0           # dollars for one run
"""

_loaded: dict[Path, tuple[str, Settings]] = {}


def load_settings(project: Project) -> Settings:
    """Compares the text, not the time stamp, so that no quick edit is missed."""
    path = project.settings_file
    text = toml_file.read_text(path)
    if path not in _loaded or _loaded[path][0] != text:
        with toml_file.located(text, path):
            _loaded[path] = text, _settings(toml_file.parse(text, path))
        if text:
            with suppress(OSError), toml_file.locked(project.folder):  # a read-only project still opens
                _keep_edit(project)
    return _loaded[path][1]


def change_settings(project: Project, changes: Mapping[str, object]) -> Settings:
    """Set dotted keys, such as "roles.developer.model"; None removes one. All are made, or none."""
    return _rewrite(project, lambda text: toml_file.edit(text, project.settings_file, changes))


def write_starter(project: Project) -> bool:
    """A short commented file, unless there is a file already."""
    if project.settings_file.exists():
        return False
    _rewrite(project, lambda text: text or _STARTER)
    return True


def add_role(project: Project, name: str) -> Settings:
    """From the catalogue, or blank. Permissions are written out, since a block without them allows all four."""
    name = "-".join(name.lower().split())
    if not _NAME.fullmatch(name):
        raise BadInput(f"The name of a role {_NAME_RULE}.")
    if name in load_settings(project).roles:
        raise Conflict(f'The project already has the role "{name}".')
    role, blank = catalogue().get(name, Role()), Role()
    block = {
        key: value
        for key, value in structs.asdict(role).items()
        if key in (*PERMISSIONS, "description") or (key != "prompt" and value != getattr(blank, key))
    }
    return change_settings(project, {f"roles.{name}.{key}": value for key, value in block.items()})


def history(project: Project, most: int | None = None) -> list[Version]:
    """Oldest first. The last is the file as it is now."""
    if project.settings_file.exists() or versions.numbers(project):
        with toml_file.locked(project.folder):
            _keep_edit(project)
    numbers = versions.numbers(project)[-most if most else None :]
    return [version for number in numbers if (version := versions.read(project, number))]


def last_sound_version(project: Project) -> int | None:
    """The newest version that differs from the file and has no mistake."""
    kept = history(project)
    for version in reversed(kept[:-1]):
        with suppress(BadInput):
            _settings(toml_file.parse(version.text, project.settings_file))
            if version.text != kept[-1].text:
                return version.number
    return None


def roll_back(project: Project, number: int) -> Settings:
    """Make an earlier version the newest. Nothing leaves the history."""
    version = versions.read(project, number)
    if version is None:
        raise NotFound(f"The settings have no version {number}.")
    return _rewrite(project, lambda _: version.text, f"Rolled back to {number}")


def _rewrite(project: Project, change: Callable[[str], str], cause: str = "") -> Settings:
    path = project.settings_file
    with toml_file.locked(project.folder):
        before = toml_file.read_text(path)
        after = change(before)
        settings = _settings(toml_file.parse(after, path))
        if after != before:
            project.adopt()
            _keep_edit(project)
            write_atomically(path, after, path.stat().st_mode & 0o777 if path.exists() else 0o644)
            versions.keep(project, after, cause)
    return settings


def _keep_edit(project: Project) -> None:
    path = project.settings_file
    project.adopt()
    when = path.stat().st_mtime if path.exists() else None
    versions.keep(project, toml_file.read_text(path), "Edited in the file", when)


def _settings(data: dict[str, Any]) -> Settings:
    written = convert(data, Settings)
    for command in ("check", "setup"):
        if "\u00a0" in getattr(written.project, command):
            raise BadKey(("project", command), f"project.{command} holds a no-break space. Type its spaces again.")
        if fault := typesetting_fault(getattr(written.project, command)):
            raise BadKey(("project", command), f"project.{command} {fault}")
    roles = {name: _defaults(name) for name in STANDING_ROLES}
    seen = set()
    for typed, role in written.roles.items():
        name, key, block = typed.lower(), ("roles", typed), data["roles"][typed]
        if not _NAME.fullmatch(typed):
            raise BadKey(key, f'the name of the role "{typed}" {_NAME_RULE}.')
        if name in seen:
            raise BadKey(key, f'the role "{name}" has two blocks. Letter case does not tell roles apart.')
        seen.add(name)
        if name not in catalogue() and not block.keys() & {"prompt", "description"}:
            _refuse_misspelling(typed)
        for group in ("tools", "mcp"):
            for tool in block.get(group, ()):
                if not _NAME.fullmatch(tool):
                    raise BadKey((*key, group, tool), f'the name "{tool}" {_NAME_RULE}.')
        roles[name] = structs.replace(_defaults(name), **{field: getattr(role, field) for field in block})
    if written.project.document_runs:
        roles.setdefault(DOCUMENTER, catalogue()[DOCUMENTER])
    default = written.project.default_role.lower()
    settings = Settings(project=structs.replace(written.project, default_role=default), roles=roles)
    if default not in (names := settings.worker_roles()):
        raise BadKey(("project", "default_role"), f"project.default_role must be one of {', '.join(names)}.")
    return settings


def _defaults(name: str) -> Role:
    known = catalogue().get(name, Role())
    return known if name in (CEO, REVIEWER) else Role(prompt=known.prompt, description=known.description)


def _refuse_misspelling(typed: str) -> None:
    """Limits under [roles.develper] would leave the developer unlimited. "developer2" is meant, though."""
    from difflib import get_close_matches

    name = typed.lower()
    for meant in get_close_matches(name, STANDING_ROLES, n=1, cutoff=0.85):
        if meant not in name or name == f"{meant}s":
            advice = "If it is a role of its own, give it a description."
            raise BadKey(("roles", typed), f'"{typed}" is a new role. Did you mean "{meant}"? {advice}')
