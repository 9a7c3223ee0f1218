"""Keeps .factory/todo.txt up with the record, and tells the panels when the person has written in it."""

import threading
from contextlib import suppress
from pathlib import Path

from factory.engine.core import Engine
from factory.engine.pace import Pace
from factory.errors import BadInput
from factory.integrations.todo import rewrite, todo_file
from factory.model.event import Event
from factory.policy.state import Draft
from factory.record.reader import Reader
from factory.views.todo import SETTLED, task_lines

_LOOK_SECONDS = 1.0  # one stat, which is lighter than a watcher's thread
_GATHER_SECONDS = 0.3
_writing = threading.Lock()


async def serve(engine: Engine) -> None:
    path = todo_file(engine.project)
    behind, seen = True, stamp(path)

    def note(_: list[Event]) -> None:
        nonlocal behind
        behind = True

    async def keep_up() -> None:
        nonlocal behind, seen
        before = seen
        behind, seen = False, stamp(path)
        with suppress(BadInput, OSError):  # the file stays as it is, and the board says what is wrong with it
            await bring_up_to_date(engine)
        if seen != before:
            engine.feed.changed()

    engine.on_events.append(note)
    engine.before_rest.append(keep_up)
    pace = Pace(_GATHER_SECONDS)
    while True:
        while not behind and stamp(path) == seen:
            await engine.change(_LOOK_SECONDS)
        await pace.run(keep_up)


async def bring_up_to_date(engine: Engine) -> None:
    def forget(draft: Draft, names: list[str]) -> None:
        for name in names:
            draft.remember(SETTLED, name, None)

    if gone := await engine.read(_write):
        engine.apply(forget, gone)


def _write(record: Reader) -> list[str]:
    with _writing:  # the record is first read in here, so an older view never overwrites a newer one
        settled = record.facts(SETTLED, bool)
        if record.project.database.exists():  # a project that was deleted must stay so
            rewrite(todo_file(record.project), task_lines(record), settled)
        return list(settled)


def stamp(path: Path) -> tuple[int, ...]:
    try:
        found = path.lstat()
    except OSError:
        return ()
    return found.st_ino, found.st_mtime_ns, found.st_size
