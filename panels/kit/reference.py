"""The tables of pages and keys, made from the code.

`python -m panels.kit.reference reference/interface.md` brings that file up to date.
"""

import importlib
import pkgutil
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from layouts.pages import PAGES
from panels.kit.actions import Action, actions_of
from panels.kit.names import PAGE_OF
from panels.kit.navigation import Navigation, keys_text
from panels.kit.steering import Steering
from panels.kit.task_keys import TaskKeys


def with_tables(text: str) -> str:
    """Replaces what stands between `<!-- pages -->` or `<!-- keys -->` and the next `<!-- end -->`."""
    tables = {"pages": page_table(), "keys": key_tables()}
    return re.sub(r"(?s)(<!-- (pages|keys) -->\n).*?(?=<!-- end -->)", lambda found: found[1] + tables[found[2]], text)


def page_table() -> str:
    lines = ["| Key | Page | Slots |", "|---|---|---|"]
    for page in PAGES:
        slots = ", ".join(f"{slot}: `{content}`" for slot, content in page.slots.items())
        lines.append(f"| {page.number} | {page.name} | {slots} |")
    return "\n".join([*lines, ""])


def key_tables() -> str:
    """Markdown: a table for the global keys, the task keys, the shared widgets, and each panel with keys of its own."""
    shared: set[type] = {Navigation, TaskKeys, Steering}
    tables = {kind.GROUP: [("", action) for action in actions_of(kind)] for kind in (Navigation, TaskKeys, Steering)}
    tables["Lists, viewers and dialogs"] = list(_declared_in("panels.kit", shared))
    for name, page in PAGE_OF.items():
        tables[f"{page.name}: {name}"] = list(_declared_in(f"panels.{name}", shared))
    return "\n".join(_table(title, actions) for title, actions in tables.items() if actions)


def _declared_in(package: str, but: set[type]) -> Iterator[tuple[str, Action]]:
    """Each action, with the name in words of the widget or dialog that declares it."""
    folders = importlib.import_module(package).__path__
    for found in sorted(pkgutil.iter_modules(folders, f"{package}."), key=lambda m: not m.name.endswith(".panel")):
        for name, kind in vars(importlib.import_module(found.name)).items():
            if isinstance(kind, type) and kind.__module__ == found.name and kind not in but and name[0] != "_":
                place = "" if name == "App" else re.sub(r"(?<!^)(?=[A-Z])", " ", name).lower()
                yield from ((place, action) for action in actions_of(kind) if action.name in vars(kind))


def _table(title: str, actions: list[tuple[str, Action]]) -> str:
    lines = [f"### {title}", "", "| Keys | Action | In |", "|---|---|---|"]
    for place, action in actions:
        keys = f"`{keys_text(action.keys)}`".replace("|", "\\|") if action.keys else "palette"
        lines.append(f"| {keys} | {action.label} | {place} |")
    return "\n".join([*lines, ""])


if __name__ == "__main__":
    if sys.argv[1:]:
        page = Path(sys.argv[1])
        page.write_text(with_tables(page.read_text(encoding="utf-8")), encoding="utf-8")
    else:
        print(key_tables())
