"""Changing one setting from what a person typed, in whichever of the two files holds it."""

import math
import re
import threading
import tomllib
from contextlib import suppress
from typing import Any, get_args, get_origin

import msgspec
from msgspec import inspect

from factory.errors import BadInput, FactoryError
from factory.model.settings import Settings
from factory.paths import Project
from factory.settings import toml_file
from factory.settings.config import Config, change_config, provider
from factory.settings.project import change_settings, load_settings
from factory.settings.shapes import did_you_mean, fields_of, struct_in

_YES, _NO = ("true", "yes", "on", "y"), ("false", "no", "off", "n")
_flipping = threading.Lock()


def set_typed(project: Project, key: str, text: str) -> None:
    change(project, {key: read_value(key, text)})


def flip(project: Project, key: str) -> None:
    """Turns a yes or no as the file holds it now, so that two quick presses undo each other."""
    with _flipping:
        value: Any = msgspec.to_builtins(load_settings(project))
        for part in toml_file.split_key(key):
            value = value[part]
        change_settings(project, {key: not value})


def change(project: Project, changes: dict[str, object]) -> None:
    """Keys of one file. None removes a key, which brings back its default."""
    for key, value in changes.items():
        parts = toml_file.split_key(key)
        _kind_at(parts)
        if parts[0] == "roles" and parts[2:]:
            load_settings(project).role(parts[1].lower())  # a mistyped role must not become a new one
            if parts[2] == "provider" and value:
                provider(str(value))
    if toml_file.split_key(next(iter(changes)))[0] in Settings.__struct_fields__:
        change_settings(project, changes)
    else:
        change_config(changes)
    tell_engine(project)


def tell_engine(project: Project) -> None:
    """So that a running engine, and every panel, takes up a change now."""
    from factory.api.client import Client

    if (client := Client(project)).is_running():
        with suppress(FactoryError):  # the change is stored, and the next task reads it anyway
            client.post("/engine/refresh")


def read_value(key: str, text: str) -> object:
    """What does not fit the setting comes back as text, for the file's own check to refuse in its usual words."""
    info = inspect.type_info(_kind_at(toml_file.split_key(key)))
    while isinstance(info, inspect.Metadata | inspect.UnionType):
        info = info.type if isinstance(info, inspect.Metadata) else info.types[0]
    text = text.strip().replace("\r\n", "\n")
    match info:
        case inspect.BoolType() if text.lower() in _YES + _NO:
            return text.lower() in _YES
        case inspect.IntType() | inspect.FloatType():
            with suppress(ValueError):
                if math.isfinite(number := float(text.removeprefix("$"))):
                    return int(number) if number.is_integer() else number
        case inspect.LiteralType():
            return text.lower()
        case inspect.VarTupleType() if not text.startswith("["):
            # A comma inside braces belongs to a glob.
            return [entry.strip() for entry in re.split(r"\n|,(?![^{]*\})", text) if entry.strip()]
        case inspect.VarTupleType() | inspect.DictType() | inspect.StructType():
            with suppress(ValueError, RecursionError):
                return tomllib.loads(f"value = {text}")["value"]
    return text


def write_value(value: object) -> str:
    """As `read_value` reads it."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.10g}"
        case tuple() | list():
            plainly = not re.search(r"[,\[}\n]", "".join(value))
            return ", ".join(value) if plainly else msgspec.json.encode(value).decode()
        case dict():
            import tomlkit

            table = tomlkit.inline_table()
            table.update(msgspec.json.decode(msgspec.json.encode(value)))
            return table.as_string() if value else ""
    return str(value)


def _kind_at(parts: list[str]) -> Any:
    kind: Any = Settings if parts[0] in Settings.__struct_fields__ else Config
    for depth, part in enumerate(parts):
        if get_origin(kind) is dict:
            kind = get_args(kind)[1]
            continue
        fields = fields_of(shape) if (shape := struct_in(kind)) else {}
        if part not in fields:
            near = [".".join((*parts[:depth], name)) for name in fields] if depth else _usual_keys()
            key = ".".join(parts)
            meant = next((f' Did you mean "{one}"?' for one in near if one.endswith(f".{key}")), "")
            advice = meant or did_you_mean(key, near) or " `factory settings` shows them."
            raise BadInput(f'There is no setting "{key}".{advice}')
        kind = fields[part].type
    return kind


def _usual_keys() -> list[str]:
    tables = ("project", "roles.developer")
    return [f"{table}.{name}" for table in tables for name in _kind_at(table.split(".")).__struct_fields__]
