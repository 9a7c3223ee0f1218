"""Writes the record. Only the engine does, and all text is redacted on its way in."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
from msgspec.structs import replace

from factory.model.decision import Decision
from factory.model.event import Event
from factory.model.message import Delivery, Message
from factory.model.run import Run, RunState
from factory.model.task import Task
from factory.model.usage import Usage
from factory.paths import Project
from factory.policy.state import Draft, State
from factory.record.reader import Reader
from factory.record.schema import migrate

# Names and commits that the engine finds things by. They are ours, and must come back as they went in.
_NEVER_TEXT = frozenset(
    {"id", "run", "task", "to", "sender", "kind", "stage", "aside", "state", "delivery", "verdict", "question", "after"}
    | {"branch", "base", "commit", "tree", "passed_tree", "landed", "abandoned", "behind", "onto"}
    | {"role", "planner", "provider", "model", "callback_url", "request_key"}
)


class Writer(Reader):
    def __init__(self, project: Project, redact: Callable[[str], str]) -> None:
        project.adopt()
        os.close(os.open(project.database, os.O_CREAT | os.O_RDWR, 0o600))
        super().__init__(project, sqlite3.connect(project.database, isolation_level=None, timeout=30))
        self._redact = redact
        self.database.execute("PRAGMA journal_mode = WAL")
        self.database.execute("PRAGMA synchronous = FULL")
        migrate(self.database, project.database)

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
            state.runs[run] = self.run(run)
            state.tasks[run] = {task.id: task for task in self.tasks(run)}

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
        return msgspec.json.encode(self._clean(msgspec.to_builtins(item))).decode()

    def _clean(self, value: Any) -> Any:
        if isinstance(value, str):
            # A file name that is not UTF-8 arrives with surrogates, which neither JSON nor SQLite can hold.
            return self._redact(value.encode(errors="replace").decode())
        if isinstance(value, dict):
            return {k: v if k in _NEVER_TEXT and not isinstance(v, dict) else self._clean(v) for k, v in value.items()}
        return [self._clean(item) for item in value] if isinstance(value, list | tuple) else value
