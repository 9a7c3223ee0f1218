"""Turning parsed TOML into structs, with faults worded for the person who typed it."""

from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct, structs

from factory.errors import BadInput

Shape = TypeVar("Shape", bound=Struct)
Key = tuple[str, ...]


class BadKey(BadInput):
    """A fault at one key, whose line can be looked up."""

    def __init__(self, key: Key, cause: str) -> None:
        super().__init__(cause)
        self.key = key


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing."""
    from difflib import get_close_matches

    close = get_close_matches(word[:80].lower(), list(known), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""


def convert(data: dict[str, Any], shape: type[Shape]) -> Shape:
    """An unknown key is a fault too: a mistyped permission must never be ignored."""
    _check(data, shape, (), shape)
    return msgspec.convert(data, shape)


@cache
def fields_of(shape: type[Struct]) -> dict[str, structs.FieldInfo]:
    return {field.name: field for field in structs.fields(shape)}


def struct_in(kind: Any) -> type[Struct] | None:
    return next((one for one in (kind, *get_args(kind)) if isinstance(one, type) and issubclass(one, Struct)), None)


def _check(value: object, kind: Any, key: Key, root: type[Struct]) -> None:
    name, shape = ".".join(key), struct_in(kind)
    if shape is None:
        try:
            msgspec.convert(value, kind)
        except msgspec.ValidationError:
            raise BadKey(key, f"{name} must be {_expected(kind)}.") from None
    elif not isinstance(value, dict):
        header = f"{name}.NAME" if get_origin(kind) is dict else name
        raise BadKey(key, f"{name} must be a table, such as [{header}].")
    elif get_origin(kind) is dict:
        for part, item in value.items():
            _check(item, shape, (*key, part), root)
    else:
        fields = fields_of(shape)
        for part, item in value.items():
            if part not in fields:
                advice = _home_of(part, root) or did_you_mean(part, fields) or f" Known here: {', '.join(fields)}."
                if part[:1].isdigit():
                    advice = f' A name with a dot goes in quotes: "{key[-1]}.{part}".' if key else advice
                raise BadKey((*key, part), f'there is no setting "{".".join((*key, part))}".{advice}')
            _check(item, fields[part].type, (*key, part), root)
        for field in fields.values():
            if field.required and field.name not in value:
                raise BadKey(key, f"{name} needs {field.name}.")


def _home_of(word: str, root: type[Struct]) -> str:
    """For a real setting under the wrong header."""
    for field in fields_of(root).values():
        if (shape := struct_in(field.type)) and word in fields_of(shape):
            return f" It belongs under [{field.name}{'.NAME' if get_origin(field.type) is dict else ''}]."
    return ""


def _expected(kind: Any) -> str:
    from msgspec import inspect

    def describe(info: inspect.Type) -> str:
        match info:
            case inspect.Metadata(extra_json_schema={"description": description}):
                return str(description)
            case inspect.UnionType():
                return describe(info.types[0])
            case inspect.BoolType():
                return "true or false, without quotes"
            case inspect.IntType() | inspect.FloatType():
                noun = "a whole number" if isinstance(info, inspect.IntType) else "a number"
                least = f"above {info.gt:g}, up" if info.gt is not None else f"from {info.ge:g}"
                return f"{noun} {least} to {info.le:,.0f}, without quotes"
            case inspect.LiteralType():
                return "one of " + ", ".join(f'"{value}"' for value in info.values if value)
            case inspect.VarTupleType():
                return f"a list in square brackets, each entry {describe(info.item_type)}"
        return "text in quotes"

    return describe(inspect.type_info(kind))
