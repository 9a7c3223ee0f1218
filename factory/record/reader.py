"""Reads the record. Any process may, with or without an engine."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from msgspec import json

from factory.errors import FactoryError, NotFound
from factory.model.decision import Decision
from factory.model.event import Event
from factory.model.message import Message
from factory.model.run import Run
from factory.model.task import Task
from factory.paths import Project
from factory.record.schema import MIGRATIONS, migrate, version_of

Body = TypeVar("Body")
LATEST = "latest"


class Reader:
    def __init__(self, project: Project, database: sqlite3.Connection) -> None:
        self.project = project
        self.database = database

    def rows(self, query: str, *values: object) -> list[Any]:
        return self.database.execute(query, values).fetchall()

    def bodies(self, shape: type[Body], query: str, *values: object) -> list[Body]:
        decode = json.Decoder(shape).decode
        return [decode(body) for (body,) in self.database.execute(query, values)]

    def latest_run(self) -> Run | None:
        return next(iter(self.bodies(Run, "SELECT body FROM runs ORDER BY number DESC LIMIT 1")), None)

    def run(self, name: str | None = None) -> Run:
        """By its id in any letter case, or else the latest."""
        if name in (None, LATEST):
            if run := self.latest_run():
                return run
            raise NotFound('There is no run here yet. Start one with `factory run "GOAL"`.')
        for run in self.bodies(Run, "SELECT body FROM runs WHERE id = upper(?)", name):
            return run
        raise NotFound(f"There is no run {name}. `factory runs` lists them.")

    def tasks(self, run: str) -> list[Task]:
        return self.bodies(Task, "SELECT body FROM tasks WHERE run = ? ORDER BY position", run)

    def task(self, name: str, run: str | None = None) -> Task:
        """By R1/T2, or by T2 in the given or latest run."""
        named_run, _, name = name.rpartition("/")
        run = self.run(named_run or run).id
        for query in ("id = ?", "id = ? COLLATE NOCASE"):  # the first can use the index
            for task in self.bodies(Task, f"SELECT body FROM tasks WHERE run = ? AND {query}", run, name):
                return task
        raise NotFound(f"There is no task {name} in {run}. `factory status` lists them.")

    def open_decisions(self) -> list[Decision]:
        return self.bodies(Decision, "SELECT body FROM decisions WHERE open ORDER BY number")

    def decision(self, name: str) -> Decision:
        for decision in self.bodies(Decision, "SELECT body FROM decisions WHERE number = ?", _number(name, "D")):
            return decision
        raise NotFound(f"There is no decision {name}. `factory inbox` lists those that wait.")

    def message(self, name: str) -> Message:
        for message in self.bodies(Message, "SELECT body FROM messages WHERE number = ?", _number(name, "M")):
            return message
        raise NotFound(f"There is no message {name}.")

    def events(self, where: str, *values: object) -> list[Event]:
        """`where` is our own SQL, with ? for each value."""
        rows = self.database.execute(f"SELECT id, at, kind, run, task, text FROM events WHERE {where}", values)
        return [Event(id=n, at=at, kind=kind, run=run, task=task, text=text) for n, at, kind, run, task, text in rows]

    def last_event(self) -> int:
        """Its id, or 0."""
        return int(self.rows("SELECT coalesce(max(id), 0) FROM events")[0][0])

    def fact(self, kind: str, key: str, shape: type[Body]) -> Body | None:
        return next(iter(self.bodies(shape, "SELECT body FROM facts WHERE kind = ? AND key = ?", kind, key)), None)

    def facts(self, kind: str, shape: type[Body]) -> dict[str, Body]:
        rows = self.rows("SELECT key, body FROM facts WHERE kind = ? ORDER BY key", kind)
        return {key: json.decode(body, type=shape) for key, body in rows}


def _number(name: str, letter: str) -> int | None:
    digits = name.upper().removeprefix(letter)
    return int(digits) if digits.isdecimal() and len(digits) < 18 else None


@contextmanager
def reading(project: Project) -> Iterator[Reader]:
    """One consistent view of the record. A project that has none reads as empty, and nothing is made in it."""
    try:
        with closing(_connect(project)) as database:
            database.execute("BEGIN")
            yield Reader(project, database)
    except sqlite3.DatabaseError as error:
        from factory.record import backup

        if backup.is_damage(error):
            backup.suspect(project)
        advice = "`factory resume` starts the engine, which restores a damaged record from its backup."
        raise FactoryError(f"{project.database} cannot be read: {error}. {advice}") from error


def _connect(project: Project) -> sqlite3.Connection:
    copy = sqlite3.connect(":memory:", isolation_level=None)
    if project.database.exists():
        database = sqlite3.connect(f"{project.database.as_uri()}?mode=rw", uri=True, isolation_level=None, timeout=30)
        if version_of(database, project.database) == len(MIGRATIONS):
            copy.close()
            return database
        with closing(database):  # only the engine upgrades the file, so an older one is read through a copy
            database.backup(copy)
    migrate(copy, project.database)
    return copy
