"""`.factory/search.db`: a full-text index of the record and the conversations.

It is only a cache, in a file of its own so that filling it never holds up the record. Any process may add to it.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Literal

from factory.errors import FactoryError
from factory.model.decision import Decision
from factory.model.event import Event
from factory.model.plan import PlannedTask
from factory.model.task import Task
from factory.model.verdict import Evidence
from factory.record.backup import is_damage
from factory.record.reader import Reader

Sort = Literal["plan", "answer", "note", "verdict", "message", "conversation"]
# A passage's number begins with its tier, so that one backward scan meets all plans before any conversation.
TIERS: dict[Sort, int] = {"conversation": 0, "message": 1, "verdict": 2, "note": 3, "answer": 3, "plan": 3}
TIER_BITS = 40
_LONGEST, _LONGEST_OUTPUT, _BATCH = 100_000, 2000, 200
# Only these are indexed, so that nothing meant for the person alone can reach an agent's search.
_SAID = ("message.queued", "message.typed", "ceo.said", "worker.said")
_NOTES = ("note.left", "task.dropped", "task.blocked", "plan.requested", "plan.adjusted")
_TABLES = """
    PRAGMA journal_mode = WAL;
    BEGIN IMMEDIATE;
    CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5(
        text, run, task UNINDEXED, sort UNINDEXED, at UNINDEXED, tokenize = 'porter unicode61 remove_diacritics 2');
    CREATE TABLE IF NOT EXISTS names (name TEXT PRIMARY KEY, passage INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS unread (run TEXT, task TEXT, PRIMARY KEY (run, task)) WITHOUT ROWID;
    PRAGMA user_version = 1;
    COMMIT;
"""


class Index:
    def __init__(self, record: Reader, database: sqlite3.Connection) -> None:
        self.record, self.database = record, database

    def mark(self, name: str) -> int:
        """How far that source has been read."""
        return next((value for (value,) in self.database.execute("SELECT value FROM marks WHERE name = ?", (name,))), 0)

    def set_mark(self, name: str, value: int) -> None:
        self.database.execute("REPLACE INTO marks VALUES (?, ?)", (name, value))

    def add(self, sort: Sort, run: str | None, task: str | None, at: float, text: str, name: str = "") -> None:
        """A passage with a `name` takes the place of the last one that had it."""
        execute, text = self.database.execute, text[:_LONGEST].replace("\0", " ").strip()
        query = "SELECT passage, text FROM names JOIN passages ON passages.rowid = passage WHERE name = ?"
        for number, old in execute(query, (name,)).fetchall() if name else ():
            if old == text:
                return
            execute("DELETE FROM passages WHERE rowid = ?", (number,))
        if text:
            self.set_mark("passages", count := self.mark("passages") + 1)
            row = (number := TIERS[sort] << TIER_BITS | count, text, run, task, sort, at)
            execute("INSERT INTO passages (rowid, text, run, task, sort, at) VALUES (?, ?, ?, ?, ?, ?)", row)
            if name:
                execute("REPLACE INTO names VALUES (?, ?)", (name, number))

    def repeat(self, step: Callable[[], bool], seconds: float) -> bool:
        """Each step is a transaction, and says if more is left. False if time ran out, or another process is at it."""
        deadline = time.monotonic() + seconds
        self.database.execute(f"PRAGMA busy_timeout = {int(min(seconds, 30) * 1000)}")
        while True:
            try:
                self.database.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    return False
                raise
            with self.database:
                if not step():
                    return True
            if time.monotonic() > deadline:
                return False

    def catch_up(self, seconds: float) -> bool:
        """Takes in what is new in the record. True if nothing is left."""
        return self.repeat(lambda: self._forget_another_record() or self._take_batch(), seconds)

    def _forget_another_record(self) -> bool:
        """One that was restored or begun again has other things under the same numbers."""
        query = "SELECT max(id), at FROM events WHERE id = 1 OR kind = 'record.restored'"
        birth = int((self.record.rows(query)[0][1] or 0) * 1e6)
        if birth != self.mark("birth"):
            for table in ("passages", "names", "marks", "unread"):
                self.database.execute(f"DELETE FROM {table}")
            self.set_mark("birth", birth)
        return False

    def _take_batch(self) -> bool:
        return _BATCH in (self._take_tasks(), self._take_evidence(), self._take_events())

    def _take_tasks(self) -> int:
        # A task that changes is stored anew, under a higher rowid.
        where, after = "FROM tasks WHERE rowid > ? ORDER BY rowid LIMIT ?", self.mark("tasks")
        tasks = self.record.bodies(Task, f"SELECT body {where}", after, _BATCH)
        created = {run: self.record.run(run).created for run in {task.run for task in tasks}}
        for task in tasks:
            self.add("plan", task.run, task.id, created[task.run], _brief(task.plan), f"plan {task.key}")
            at = task.ended or task.started or created[task.run]
            self.add("note", task.run, task.id, at, task.handoff, f"note {task.key}")
        if tasks:
            self.set_mark("tasks", self.record.rows(f"SELECT rowid {where}", after, _BATCH)[-1][0])
        return len(tasks)

    def _take_evidence(self) -> int:
        where, after = "FROM evidence WHERE id > ? ORDER BY id LIMIT ?", self.mark("evidence")
        rows = self.record.rows(f"SELECT id, run, task, at {where}", after, _BATCH)
        bodies = self.record.bodies(Evidence, f"SELECT body {where}", after, _BATCH)
        for (_, run, task, at), found in zip(rows, bodies, strict=True):
            said = [found.reason, *found.doubts, *(f"{one.path} {one.text}" for one in found.findings)]
            said.append(found.output[-_LONGEST_OUTPUT:] if found.reason else "")
            if any(said):
                self.add("verdict", run, task, at, f"{found.kind} {found.verdict}: " + "\n".join(filter(None, said)))
        if rows:
            self.set_mark("evidence", rows[-1][0])
        return len(rows)

    def _take_events(self) -> int:
        events = self.record.events("id > ? ORDER BY id LIMIT ?", self.mark("events"), _BATCH)
        for event in events:
            self._take_event(event)
        touched = {(event.run, event.task) for event in events if event.task}
        self.database.executemany("INSERT OR IGNORE INTO unread VALUES (?, ?)", touched)
        if events:
            self.set_mark("events", events[-1].id)
        return len(events)

    def _take_event(self, event: Event) -> None:
        if event.kind in _SAID or event.kind in _NOTES:
            self.add("message" if event.kind in _SAID else "note", event.run, event.task, event.at, event.text)
        elif event.kind in ("decision.opened", "decision.closed"):
            number = event.text.partition(" ")[0].removeprefix("D")
            for asked in self.record.bodies(Decision, "SELECT body FROM decisions WHERE number = ?", number):
                answer = "Not answered yet." if asked.answer is None else f"Answer: {asked.answer} {asked.note}"
                self.add("answer", event.run, event.task, event.at, f"{asked.text}\n{answer}", asked.id)
        elif event.run and event.kind in ("run.created", "plan.proposed", "plan.adopted"):
            run = self.record.run(event.run)
            proposed = [_brief(task) for task in run.proposal.tasks] if run.proposal else []
            self.add("plan", run.id, None, run.created, "\n".join([run.goal, run.notes, *proposed]), run.id)


@contextmanager
def indexing(record: Reader) -> Iterator[Index]:
    """A damaged index is thrown away, and the next call begins it again."""
    path = record.project.folder / "search.db"
    try:
        if path.is_symlink():
            path.unlink()
        if not path.exists():  # closing a file drops every lock that this process's SQLite has on it
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
        with closing(sqlite3.connect(path, isolation_level=None, timeout=30)) as database:
            if not database.execute("PRAGMA user_version").fetchone()[0]:
                database.executescript(_TABLES)
            database.execute("PRAGMA synchronous = NORMAL")
            yield Index(record, database)
    except (sqlite3.DatabaseError, OSError) as error:
        if is_damage(error):
            for ending in ("", "-wal", "-shm"):
                path.with_name(path.name + ending).unlink(missing_ok=True)
            raise FactoryError(f"{path} was damaged, and is made again from the record. Search once more.") from error
        raise FactoryError(f"{path} cannot be used: {error}.") from error


def _brief(task: PlannedTask) -> str:
    return "\n".join(filter(None, (task.title, task.description, *task.criteria, *task.files)))
