"""Finds a file by parts of its path."""

import heapq
from collections.abc import Sequence

from textual.widgets import TextArea

from panels.kit.dialogs import Choose
from panels.kit.rows import Row

_LISTED = 100


class Finder(Choose):
    def __init__(self, names: Sequence[str]) -> None:
        super().__init__("Find a file", (), "Type parts of its path")
        self._names = [(name.casefold(), name) for name in names]
        self._narrow()

    def on_text_area_changed(self, event: TextArea.Changed | None = None) -> None:
        self._narrow()
        super().on_text_area_changed()

    def _narrow(self) -> None:
        """So that the list never holds more than a few screens, however many files there are."""
        found = self._names
        for word in self.box.text.casefold().split():
            found = [pair for pair in found if word in pair[0]]
        best = heapq.nsmallest(_LISTED, found, key=lambda pair: len(pair[0]))
        self.choices = [Row([name], key=name) for _, name in best]
