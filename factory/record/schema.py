"""The database's tables, and the steps from each released version of them to the next."""

import sqlite3
from pathlib import Path

from factory.errors import FactoryError

# Append only: step N takes version N to N + 1. A released step is never edited.
MIGRATIONS = (
    """
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, state TEXT NOT NULL, request_key TEXT UNIQUE,
        body TEXT NOT NULL);

    CREATE TABLE tasks (
        run TEXT NOT NULL, id TEXT NOT NULL, position INTEGER NOT NULL, stage TEXT NOT NULL, cleared INTEGER NOT NULL,
        body TEXT NOT NULL, PRIMARY KEY (run, id));
    CREATE INDEX tasks_in_order ON tasks (run, position);
    CREATE INDEX tasks_by_stage ON tasks (run, stage);
    CREATE INDEX tasks_not_cleared ON tasks (run) WHERE NOT cleared;

    CREATE TABLE decisions (
        number INTEGER PRIMARY KEY, run TEXT NOT NULL, task TEXT, open INTEGER NOT NULL, body TEXT NOT NULL);
    CREATE INDEX decisions_by_task ON decisions (run, task);
    CREATE INDEX decisions_open ON decisions (number) WHERE open;

    CREATE TABLE messages (
        number INTEGER PRIMARY KEY, recipient TEXT NOT NULL, open INTEGER NOT NULL, body TEXT NOT NULL);
    CREATE INDEX messages_by_recipient ON messages (recipient);
    CREATE INDEX messages_open ON messages (number) WHERE open;

    CREATE TABLE evidence (
        id INTEGER PRIMARY KEY, run TEXT NOT NULL, task TEXT NOT NULL, attempt INTEGER NOT NULL, at REAL NOT NULL,
        body TEXT NOT NULL);
    CREATE INDEX evidence_by_task ON evidence (run, task);

    CREATE TABLE events (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, kind TEXT NOT NULL, run TEXT, task TEXT, text TEXT NOT NULL);
    CREATE INDEX events_by_run ON events (run);
    CREATE INDEX events_by_task ON events (run, task);
    CREATE INDEX events_by_kind ON events (kind);
    CREATE TRIGGER events_never_change BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
    CREATE TRIGGER events_never_go BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

    CREATE TABLE costs (
        run TEXT NOT NULL, task TEXT NOT NULL, role TEXT NOT NULL, provider TEXT NOT NULL, model TEXT NOT NULL,
        day TEXT NOT NULL, prices TEXT NOT NULL, requests INTEGER NOT NULL, unpriced INTEGER NOT NULL,
        input INTEGER NOT NULL, output INTEGER NOT NULL, cache_read INTEGER NOT NULL, cache_write INTEGER NOT NULL,
        dollars REAL NOT NULL, PRIMARY KEY (run, task, role, provider, model, day, prices)) WITHOUT ROWID;
    CREATE INDEX costs_by_day ON costs (day);

    -- The same dollars by the second, for what was spent since a given moment.
    CREATE TABLE spending (at INTEGER PRIMARY KEY, dollars REAL NOT NULL, unpriced INTEGER NOT NULL);
    CREATE TRIGGER costs_begin AFTER INSERT ON costs BEGIN
        INSERT INTO spending VALUES (CAST(strftime('%s') AS INTEGER), new.dollars, new.unpriced) ON CONFLICT (at)
        DO UPDATE SET dollars = dollars + excluded.dollars, unpriced = unpriced + excluded.unpriced; END;
    CREATE TRIGGER costs_grow AFTER UPDATE ON costs BEGIN
        INSERT INTO spending
        VALUES (CAST(strftime('%s') AS INTEGER), new.dollars - old.dollars, new.unpriced - old.unpriced)
        ON CONFLICT (at) DO UPDATE SET dollars = dollars + excluded.dollars, unpriced = unpriced + excluded.unpriced;
    END;

    CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;

    CREATE TABLE facts (
        kind TEXT NOT NULL, key TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (kind, key)) WITHOUT ROWID;
    """,
)


def version_of(database: sqlite3.Connection, path: Path | str) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise FactoryError(f"{path} was written by a newer factory. Upgrade this one to open it.")
    return version


def migrate(database: sqlite3.Connection, path: Path | str) -> None:
    """Each step is one transaction, so a crash leaves a whole version behind."""
    for version in range(version_of(database, path), len(MIGRATIONS)):
        database.executescript(f"BEGIN IMMEDIATE; {MIGRATIONS[version]}; PRAGMA user_version = {version + 1}; COMMIT;")
