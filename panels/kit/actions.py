"""An action is declared once, and that drives its key, its hint, the palette, the help and the key reference.

    @action("p", "Pause the run", hint="pause", unless=lambda app: "" if app.running else "Nothing is running.")
    def pause(self) -> None: ...

Declare it on a panel, a dialog or a widget. A widget's actions apply while the focus is in it. Of several with one key,
the nearest available one wins. Its name is the method's, and the method may be async.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])

# The multiplexers keep these, and most keys with Alt.
_TAKEN = ("ctrl+b", "ctrl+p", "shift+up", "shift+down", "ctrl+shift+v")
_SHOWN = {"escape": "Esc", "up": "↑", "down": "↓", "left": "←", "right": "→", "pageup": "PgUp", "pagedown": "PgDn"}


@dataclass(frozen=True)
class Action:
    name: str
    keys: tuple[str, ...]  # characters as typed, or Textual's names such as enter and ctrl+s. Empty: palette only
    label: str
    hint: str = ""  # a word or two for the footer. Empty: not shown there
    unless: Callable[[Any], str | None] | None = None  # given the owner, why it is unavailable now
    listed: bool = True  # in the palette


class Offer(NamedTuple):
    """An action, and the object whose method it is."""

    owner: object
    action: Action

    @property
    def obstacle(self) -> str:
        return (self.action.unless and self.action.unless(self.owner)) or ""


def action(
    keys: str, label: str, hint: str = "", unless: Callable[[Any], str | None] | None = None, listed: bool = True
) -> Callable[[Method], Method]:
    """`keys` has spaces between its keys, such as "j down"."""
    if taken := [key for key in keys.split() if key in _TAKEN or key.startswith("alt+")]:
        raise ValueError(f"{taken[0]} belongs to the multiplexer.")

    def declare(method: Method) -> Method:
        method.__dict__["declared"] = Action("", tuple(keys.split()), label, hint, unless, listed)
        return method

    return declare


def offers_of(owner: object) -> list[Offer]:
    kind: type = type(owner)
    return [Offer(owner, declared) for declared in actions_of(kind)]


@cache
def actions_of(kind: type) -> tuple[Action, ...]:
    """A class's own first, and then those that it inherits."""
    found: dict[str, Action] = {}
    for ancestor in kind.__mro__:
        if not ancestor.__module__.startswith("textual."):
            for name, member in vars(ancestor).items():
                if isinstance(declared := getattr(member, "declared", None), Action):
                    found.setdefault(name, replace(declared, name=name))
    return tuple(found.values())


def key_name(key: str) -> str:
    return key if len(key) == 1 else _SHOWN.get(key, key.title())
