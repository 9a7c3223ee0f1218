"""The nine pages: their order, and what each slot holds."""

from typing import Literal

import msgspec

from factory.errors import BadInput

Slot = Literal["full", "left", "right", "top", "bottom", "top-left", "top-right", "bottom-left", "bottom-right"]


class Page(msgspec.Struct, frozen=True):
    number: int
    name: str
    slots: dict[Slot, str]


PAGES = (
    Page(1, "Home", {"left": "overview", "right": "inbox"}),
    Page(2, "Project", {"left": "plan", "right": "ceo"}),
    Page(3, "Workers", {"top-left": "workers", "top-right": "slot1", "bottom-left": "slot2", "bottom-right": "slot3"}),
    Page(4, "Settings", {"full": "settings"}),
    Page(5, "Documents", {"full": "documents"}),
    Page(6, "Git", {"left": "merges", "right": "lazygit"}),
    Page(7, "Tasks", {"top": "board", "bottom": "tuxedo"}),
    Page(8, "Record", {"full": "record"}),
    Page(9, "System", {"left": "btop", "right": "shell"}),
)
HOME = PAGES[0]
WORKER_SLOTS = {"slot1": 1, "slot2": 2, "slot3": 3}


def find_page(wanted: int | str) -> Page:
    """The page with this number or name, in any letter case."""
    for page in PAGES:
        if str(wanted).strip().lower() in (str(page.number), page.name.lower()):
            return page
    known = ", ".join(f"{page.number} {page.name}" for page in PAGES)
    raise BadInput(f"There is no page {wanted!r}. The pages are {known}.")
