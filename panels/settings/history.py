"""Every version of the project's settings, with what it changed."""

from collections.abc import Sequence
from difflib import unified_diff
from functools import partial
from itertools import islice

from factory.record.reader import Reader
from factory.settings.project import history, roll_back
from factory.settings.versions import Version
from panels.kit.actions import action
from panels.kit.dialogs import Viewer
from panels.kit.diff import diff_rows
from panels.kit.rows import BLANK, Row, Span, cell, heading, paragraph
from panels.kit.text import clock
from panels.settings.section import Item, Section, button

_SHOWN = 200


def _not_earlier(section: "History") -> str:
    return "" if section.item.subject and section.item.subject != section.data[-1] else "Select an earlier version."


class History(Section[list[Version]]):
    TITLE = "History"

    def read(self, record: Reader) -> list[Version]:
        return history(record.project, _SHOWN)

    def draw(self) -> Sequence[Row]:
        rows = [heading(self.TITLE, "of the project's settings"), BLANK]
        if not self.data:
            return [*rows, *paragraph("Nothing has been changed yet. Every change will be kept here.", "muted")]
        width = max(len(clock(version.time)) for version in self.data) + 2
        for version in reversed(self.data):
            lead: list[Span] = [(f"{version.number:>3}  ", "muted"), (cell(clock(version.time), width), "muted")]
            right = [("now", "good")] if version is self.data[-1] else [button("roll back", "roll_back")]
            item = Item(version.summary, self.show_change, version)
            rows.append(Row([*lead, version.summary], right, key=str(version.number), value=item))
        return rows

    @action("enter space", "Show what this version changed", hint="what changed", listed=False)
    def show_change(self) -> None:
        if version := self.item.subject:
            before = next((one.text for one in reversed(self.data) if one.number < version.number), "")
            lines = islice(unified_diff(before.splitlines(), version.text.splitlines(), lineterm=""), 2, None)
            patch = "\n".join(["diff --git a/settings.toml b/settings.toml", *lines])
            self.panel.open(Viewer(f"Version {version.number}", diff_rows(patch)))

    @action("r", "Roll back to this version", hint="roll back", unless=_not_earlier)
    def roll_back(self) -> None:
        number = self.item.subject.number
        self.store(partial(roll_back, self.panel.project, number), f"Rolled back to version {number}. u undoes this.")
