"""What each worker has changed so far. git is asked only after a worker has done something, and never often."""

import re
import time
from collections.abc import Mapping
from typing import Any

from factory.model.task import Extent
from factory.record.reader import Reader
from panels.kit.panel import Panel

LEAST_REST = 2.0  # seconds between two looks
_RESTS_PER_LOOK = 20  # so a large repository is looked at less often
_NAME = re.compile(r'diff --git .* "?b/(.*?)"?')


def extent_of(patch: str) -> Extent:
    files: list[str] = []
    added = removed = 0
    in_hunk = False
    for line in patch.split("\n"):
        if named := _NAME.fullmatch(line):
            files.append(named[1])
            in_hunk = False
        elif in_hunk:
            added, removed = added + line.startswith("+"), removed + line.startswith("-")
        else:
            in_hunk = line.startswith("@@")
    return Extent(tuple(files), added, removed)


def read_extents(record: Reader, keys: list[str]) -> dict[str, Extent]:
    from factory.api.changes import read_change

    return {key: extent_of(read_change(record, key).patch) for key in keys}


class Changes:
    def __init__(self, panel: Panel[Any]) -> None:
        self._panel = panel
        self.extents: dict[str, Extent] = {}
        self._looked_at: dict[str, object] = {}
        self._looking = False

    def follow(self, activity: Mapping[str, object]) -> None:
        """By task, any value that differs once its worker has done something."""

        def rested() -> None:
            self._looking = False
            panel.repaint()

        def done(found: dict[str, Extent]) -> None:
            self.extents |= found
            panel.set_timer(max(LEAST_REST, (time.monotonic() - began) * _RESTS_PER_LOOK), rested)
            panel.repaint()

        panel, began = self._panel, time.monotonic()
        self.extents = {key: extent for key, extent in self.extents.items() if key in activity}
        self._looked_at = {key: sign for key, sign in self._looked_at.items() if key in activity}
        due = [key for key, sign in activity.items() if self._looked_at.get(key) != sign]
        if due and not self._looking:
            self._looking, self._looked_at = True, dict(activity)
            # A folder can go while it is read, and then the record's count stands.
            panel.background(lambda: panel.client.read(read_extents, due), done, lambda _: done({}))
