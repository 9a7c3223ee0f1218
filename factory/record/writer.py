"""Writes the record. Only the engine does, and all text is redacted on its way in."""

import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from factory.errors import FactoryError
from factory.model.decision import Decision
from factory.model.event import Event
from factory.model.message import Delivery, Message
from factory.model.run import Run, RunState
from factory.model.task import Task
from factory.model.usage import Usage
from factory.model.verdict import Evidence
from factory.paths import Project
from factory.policy.state import Draft, State
from factory.record import backup, originals, schema
from factory.record.reader import Body, Reader

# Names and commits that everything is found by. The engine made or validated them, and they stay as they are.
# Other facts have shapes of their own, in which `question` or `to` could be anybody's text.
_NAMES_IN_FACTS = frozenset({"id", "run", "task", "branch", "base", "commit", "tree"})
_NAMES = _NAMES_IN_FACTS.union(
    {"to", "sender", "kind", "stage", "aside", "state", "delivery", "verdict", "question", "after", "level"},
    {"passed_tree", "landed", "abandoned", "behind", "onto"},
    {"role", "planner", "review", "thinking", "provider", "model", "request_key"},
)
_FOLDER_NAMES = re.compile(r"R\d+(/[^/.][^/]*)?")


class Writer(Reader):
    def __init__(self, project: Project, redact: Callable[[str], str]) -> None:
        project.adopt()
        backup.mend(project)
        os.close(os.open(project.database, os.O_CREAT | os.O_RDWR, 0o600))
        super().__init__(project, sqlite3.connect(project.database, isolation_level=None, timeout=30))
        self._redact = redact
        self.database.execute("PRAGMA journal_mode = WAL")
        self.database.execute("PRAGMA synchronous = FULL")
        if 0 < schema.version_of(self.database, project.database) < len(schema.MIGRATIONS):
            self._back_up_before_migrating()
        schema.migrate(self.database, project.database)
        if backup.unreconciled(project).exists():
            self._catch_up()

    def _back_up_before_migrating(self) -> None:
        if not backup.back_up(self.project, "migration"):
            backup.suspect(self.project)
            raise FactoryError(f"{self.project.database} is damaged. `factory resume` restores it from its backup.")

    def _catch_up(self) -> None:
        from factory.policy.schedule import advance
        from factory.record.catching_up import catch_up

        state, note = self.load(), backup.unreconciled(self.project)
        draft = Draft(state, time.time())
        last = catch_up(draft, self.project, self.last_event())
        advance(draft)
        # Numbered past all that the run files hold, since those take up only newer events.
        row = (last + 1, draft.now, "record.restored", note.read_text())
        self.database.execute("INSERT INTO events (id, at, kind, text) VALUES (?, ?, ?, ?)", row)
        self.store(draft, state.counters)
        note.unlink()

    def bodies(self, shape: type[Body], query: str, *values: object) -> list[Body]:
        """Runs and tasks come back with their commands as they were given."""
        if shape not in (Run, Task):
            return super().bodies(shape, query, *values)
        return [
            msgspec.convert(originals.restore(msgspec.json.decode(body)), shape)
            if "[REDACTED:" in body
            else msgspec.json.decode(body, type=shape)
            for (body,) in self.rows(query, *values)
        ]

    def load(self) -> State:
        """All that is still open."""
        state = State(counters=dict(self.rows("SELECT name, value FROM counters")))
        state.decisions = {decision.id: decision for decision in self.open_decisions()}
        state.messages = {m.id: m for m in self.bodies(Message, "SELECT body FROM messages WHERE open ORDER BY number")}
        query = (
            "SELECT id FROM runs WHERE state != ? OR id IN (SELECT run FROM tasks WHERE NOT cleared) ORDER BY number"
        )
        named = [decision.run for decision in state.decisions.values()]
        named += [message.to.partition("/")[0] for message in state.messages.values() if "/" in message.to]
        for run in [run for (run,) in self.rows(query, RunState.FINISHED)] + named:
            self.load_run(state, run)
        return state

    def load_run(self, state: State, run: str) -> None:
        if run not in state.runs:
            found, tasks = self.run(run), self.tasks(run)
            for name in (run, found.id, *(task.key for task in tasks)):  # a record from elsewhere could hold any
                if not _FOLDER_NAMES.fullmatch(name):
                    raise FactoryError(f"{self.project.database} holds the id {name!r}, which no factory wrote.")
            state.runs[run], state.tasks[run] = found, {task.id: task for task in tasks}

    def store(self, draft: Draft, counters_before: dict[str, int]) -> list[Event]:
        """The change and its audit events, in one transaction. Returns the events as stored."""
        with self.transaction() as execute:
            for item in draft.changed.values():
                self._put(item)
            for name, value in draft.counters.items() - counters_before.items():
                execute("REPLACE INTO counters VALUES (?, ?)", (name, value))
            for task, evidence in draft.evidence:
                row = (task.run, task.id, task.attempts, draft.now, self._encode(evidence))
                execute("INSERT INTO evidence (run, task, attempt, at, body) VALUES (?, ?, ?, ?, ?)", row)
            for kind, key, fact in draft.facts:
                if fact is None:
                    execute("DELETE FROM facts WHERE kind = ? AND key = ?", (kind, key))
                else:
                    execute("REPLACE INTO facts VALUES (?, ?, ?)", (kind, key, self._encode(fact)))
            return [self._append(event) for event in draft.events]

    def charge(self, run: str, task: str, role: str, usage: Usage) -> None:
        key = (run, task, role, usage.provider, usage.model, time.strftime("%Y-%m-%d"), usage.prices)
        amounts = (
            usage.cost is None,
            usage.input,
            usage.output,
            usage.cache_read,
            usage.cache_write,
            usage.cost or 0.0,
        )
        columns = ("requests", "unpriced", "input", "output", "cache_read", "cache_write", "dollars")
        sums = ", ".join(f"{column} = {column} + excluded.{column}" for column in columns)
        query = f"INSERT INTO costs VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET {sums}"
        self.database.execute(query, key + amounts)

    @contextmanager
    def transaction(self) -> Iterator[Callable[[str, tuple[Any, ...]], sqlite3.Cursor]]:
        self.database.execute("BEGIN IMMEDIATE")
        with self.database:
            yield self.database.execute

    def _put(self, item: Run | Task | Decision | Message) -> None:
        row: tuple[object, ...]
        match item:
            case Run():
                table, row = "runs", (int(item.id[1:]), item.id, item.state, item.request_key or None)
            case Task():
                table, row = "tasks", (item.run, item.id, item.position, item.stage, item.cleared)
            case Decision():
                table, row = "decisions", (int(item.id[1:]), item.run, item.task, item.answer is None)
            case Message():
                table, row = "messages", (int(item.id[1:]), item.to, item.delivery is not Delivery.CLOSED)
        self.database.execute(f"REPLACE INTO {table} VALUES ({'?, ' * len(row)}?)", (*row, self._encode(item)))

    def _append(self, event: Event) -> Event:
        text = self._clean(event.text)
        row = (event.at, event.kind, event.run, event.task, text)
        cursor = self.database.execute("INSERT INTO events (at, kind, run, task, text) VALUES (?, ?, ?, ?, ?)", row)
        return replace(event, id=cursor.lastrowid, text=text)

    def _encode(self, item: object) -> str:
        names = _NAMES if isinstance(item, Run | Task | Decision | Message | Evidence) else _NAMES_IN_FACTS
        needed = originals.NEEDED_BACK if isinstance(item, Run | Task) else frozenset()

        def clean(value: Any, field: str) -> Any:
            if isinstance(value, dict):
                return {name: clean(inner, name) for name, inner in value.items()}
            if isinstance(value, list | tuple):
                return [clean(inner, field) for inner in value]
            if not isinstance(value, str) or field in names:
                return value
            cleaned = self._clean(value)
            if field in needed and cleaned != (original := _storable(value)):
                originals.keep(cleaned, original)
            return cleaned

        return msgspec.json.encode(clean(msgspec.to_builtins(item), "")).decode()

    def _clean(self, text: str) -> str:
        return self._redact(_storable(text))


def _storable(text: str) -> str:
    """A file name that is not UTF-8 arrives with surrogates, which neither JSON nor SQLite can hold."""
    return text.encode(errors="replace").decode()
