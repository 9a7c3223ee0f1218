"""Search over plans, notes, verdicts, answers and redacted conversations, across runs."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator

from msgspec import Struct

from factory.errors import BadInput
from factory.record.reader import Reader
from factory.record.search_index import TIER_BITS, Sort, indexing

MOST, LONGEST_TEXT = 200, 10_000
_MOST_WORDS, _COMPLETIONS = 32, 12
_RANKED = 400  # the newest matches, which are put in order of relevance
_CATCH_UP_SECONDS = 0.02
_MARKED = re.compile("\x02([^\x02\x03]*)\x03")


class Hit(Struct, frozen=True, kw_only=True):
    kind: Sort
    run: str | None  # None for a talk with the CEO
    task: str | None
    at: float
    text: str  # the words around the match, on one line
    matched: tuple[str, ...] = ()  # the words in it that matched, as they are spelled there


def search(record: Reader, text: str, limit: int = 20, run: str | None = None) -> list[Hit]:
    """The passages that hold every word, or failing that any. Plans, notes and answers come before talk."""
    if len(text) > LONGEST_TEXT:
        raise BadInput(f"A search has at most {LONGEST_TEXT:,} characters.")
    within = f" AND run : {_quoted(record.run(run).id)}" if run else ""
    if not record.project.database.exists():
        return []
    with indexing(record) as index:
        index.catch_up(_CATCH_UP_SECONDS)
        index.database.execute("BEGIN")
        for query in _queries(index.database, text):
            if hits := _find(index.database, f"text : ({query}){within}", max(0, min(limit, MOST))):
                return hits
    return []


def _queries(database: sqlite3.Connection, text: str) -> Iterator[str]:
    """From the strictest on. Every word is quoted, so that nothing typed is FTS syntax."""
    typed = unicodedata.normalize("NFC", text.encode(errors="replace").decode().replace("\0", " ")).split()
    usable = [word for word in typed if any(letter.isalnum() for letter in word)]
    if words := [_quoted(word[:200]) for word in dict.fromkeys(usable)][:_MOST_WORDS]:
        yield " AND ".join(words)
        if endings := list(map(_quoted, _completions(database, usable[-1]))):
            yield " AND ".join([*words[:-1], f"({' OR '.join(endings)})"])
        if len(words) > 1:
            yield " OR ".join(words)


def _completions(database: sqlite3.Connection, word: str) -> Iterator[str]:
    """A few, since FTS's own prefix search reads every passage of every word that begins so."""
    tail = re.split(r"[\W_]", word)[-1]
    head, typed = word.removesuffix(tail), tail.lower()
    if len(typed) < 3 and typed.isascii():
        return
    database.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, passages, instance)")
    term = typed
    for _ in range(_COMPLETIONS):
        found = database.execute("SELECT term FROM terms WHERE term >= ? LIMIT 1", (term + "!",)).fetchone()
        if not (found and found[0].startswith(typed)):
            return
        yield head + (term := found[0])


def _quoted(word: str) -> str:
    return '"' + word.replace('"', '""') + '"'


def _find(database: sqlite3.Connection, query: str, limit: int) -> list[Hit]:
    matches = "FROM passages WHERE passages MATCH ?"
    ranked = database.execute(
        f"SELECT rowid, bm25(passages, 1, 0) {matches} ORDER BY rowid DESC LIMIT ?", (query, _RANKED)
    ).fetchall()
    best = [number for number, _ in sorted(ranked, key=lambda row: (-(row[0] >> TIER_BITS), row[1]))][: 2 * limit]
    if not best:
        return []
    columns = "rowid, sort, run, task, at, snippet(passages, 0, char(2), char(3), '…', 40)"
    chosen = f"rowid >= {min(best)} AND +rowid IN ({', '.join(map(str, best))})"
    rows = {row[0]: row[1:] for row in database.execute(f"SELECT {columns} {matches} AND {chosen}", (query,))}
    hits: dict[tuple[str | None, str | None, str], Hit] = {}  # a hand-off note was also said, and is in a conversation
    for kind, run, task, at, marked in (rows[number] for number in best):
        text = " ".join(_MARKED.sub(r"\1", marked).split())[:600]
        matched = tuple(dict.fromkeys(_MARKED.findall(marked)))
        hits.setdefault((run, task, text), Hit(kind=kind, run=run, task=task, at=at, text=text, matched=matched))
    return list(hits.values())[:limit]
