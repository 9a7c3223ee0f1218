"""Adds the workers' and reviewers' conversations to the search index: redacted, and only what is new in each."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from glob import escape
from pathlib import Path

from factory.agents.pi.conversation import parse_line
from factory.model.task import Stage
from factory.record.reader import Reader
from factory.record.search_index import Index, indexing

Redact = Callable[[str], str]
MOST_BYTES, LONGEST_LINE = 50_000_000, 1_000_000  # of one conversation
_LONGEST_WORDS, _LONGEST_TOOL_TEXT, _STEP_BYTES = 8000, 1000, 200_000


def bring_up_to_date(record: Reader, redact: Redact, seconds: float) -> bool:
    """The record, and then the conversations. True if nothing is left."""
    if not record.project.database.exists():
        return True
    with indexing(record) as index:
        return index.catch_up(seconds) and index.repeat(partial(_take_some, index, redact), seconds)


def _take_some(index: Index, redact: Redact) -> bool:
    tasks = index.database.execute("SELECT run, task FROM unread LIMIT 1").fetchall()
    query = "SELECT run, id FROM tasks WHERE NOT cleared AND stage = ?"  # these talk on without leaving events
    for run, task in tasks or index.record.rows(query, Stage.WORKING):
        if not (run.isalnum() and "/" not in task and not task.startswith(".")):
            continue
        folder = index.record.project.conversations / run
        files = [folder / task / "conversation.jsonl", *folder.glob(f"{escape(task)}.*/*.jsonl")]
        if any(_take_file(index, redact, run, task, file) for file in files):
            return True
    index.database.executemany("DELETE FROM unread WHERE run = ? AND task = ?", tasks)
    return bool(tasks)


def _take_file(index: Index, redact: Redact, run: str, task: str, path: Path) -> bool:
    """True if there is more of it."""
    # The agent can write this folder, and must not have us read another file, or wait on a pipe.
    if not path.is_file():
        return False
    name = f"{run}/{path.parent.name}/{path.name}"
    start = position = index.mark(name)
    with suppress(OSError), os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        file.seek(start)
        at = os.fstat(file.fileno()).st_mtime
        while position < min(start + _STEP_BYTES, MOST_BYTES):
            line = file.readline(LONGEST_LINE)
            if len(line) < LONGEST_LINE and not line.endswith(b"\n"):  # the end, or still being written
                break
            position += len(line)
            for entry in parse_line(line):  # the pieces of an overlong line are no JSON, and so give nothing
                if "search" not in entry.tool:  # or each search would find the ones before it
                    text = redact(entry.text.encode(errors="replace").decode())  # whole: half a key is not recognised
                    index.add(
                        "conversation", run, task, at, text[: _LONGEST_TOOL_TEXT if entry.tool else _LONGEST_WORDS]
                    )
    if position > start:
        index.set_mark(name, position)
    return position >= start + _STEP_BYTES
