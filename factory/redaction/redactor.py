"""Puts a stable placeholder in the place of each secret. The scanners load on first use."""

import hashlib
import hmac
import os
import re
import sys
import threading
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import msgspec

from factory import paths
from factory.errors import FactoryError
from factory.redaction.hits import Hit, merge, name_kind
from factory.redaction.looks import SECRET_NAME, is_distinctive

if TYPE_CHECKING:
    from factory.redaction.known import Known

__all__ = ["PLACEHOLDER", "Hit", "Redactor", "load_key"]

PLACEHOLDER = re.compile(r"\[REDACTED:[a-z0-9-]+:[0-9a-f]{8}\]")
CACHE_BYTES = 16 << 20
_SHORTEST = 6  # no layer finds anything in less


def load_key() -> bytes:
    """The key behind placeholders. It must never change: earlier turns would, and providers' caches would miss."""
    from filelock import FileLock

    path = paths.config_dir() / "redaction.key"
    if not path.exists():
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                paths.write_atomically(path, os.urandom(32).hex() + "\n", 0o600)
    key = path.read_bytes().strip()
    if len(key) < 32:
        raise FactoryError(f"{path} is damaged. Remove it, and a new one will be made.")
    return key


class _Memory:
    """The known values and the results that follow from them. Learning replaces the whole of it at once."""

    def __init__(self, values: dict[str, str]) -> None:
        self.values = values
        self.known: Known | None = None
        # Two generations: when the recent one is full, what has not been used since the last turn-over goes.
        self.recent: dict[str | bytes, str] = {}
        self.older: dict[str | bytes, str] = {}
        self.size = 0
        self.warm = False


class Redactor:
    """Safe to share between threads. `known` maps each secret value to its kind."""

    def __init__(self, key: bytes, known: Mapping[str, str] = {}) -> None:
        self._key = key
        self._lock = threading.Lock()
        self._memory = _Memory({})
        self.learn(known)

    @property
    def generation(self) -> int:
        """Rises whenever something is learnt, which may change how earlier text is redacted."""
        return len(self._memory.values)

    @property
    def is_warm(self) -> bool:
        """Whether the next scan has nothing to load or build first."""
        return self._memory.warm

    def learn(self, known: Mapping[str, str]) -> bool:
        """Whether any value was new. Those too short or common to tell from prose are left to the other layers."""
        with self._lock:
            values = self._memory.values
            stripped = {value.strip(): kind for value, kind in known.items()}
            new = {v: name_kind(kind) for v, kind in stripped.items() if v not in values and is_distinctive(v)}
            if new:
                self._memory = _Memory(values | new)
        return bool(new)

    def warm(self) -> None:
        """Load the scanners now. It takes a fraction of a second, and a few seconds once on each machine."""
        self.find("nothing secret")

    def find(self, text: str, *, known_only: bool = False) -> list[Hit]:
        """The secrets in order, none overlapping another or a placeholder."""
        return self._find(text, self._memory, known_only)

    def text(self, text: str) -> str:
        if len(text) < _SHORTEST:
            return text
        memory = self._memory
        key = text if len(text) <= 128 else hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()
        result = memory.recent.get(key)  # empty if the text is clean
        if result is None:
            result = memory.older.get(key)
            if result is None:
                result = self._replace(text, memory)
            self._remember(memory, key, result)
        return result or text

    def value(self, value: Any) -> Any:
        """A copy with every string and key redacted. What is already encoded as `msgspec.Raw` is left alone."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.value(name): self._field(name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, tuple):
            return tuple(self.value(item) for item in value)
        if value is None or isinstance(value, (int, float, msgspec.Raw)):
            return value
        return self.value(msgspec.to_builtins(value))

    def _field(self, name: object, item: Any) -> Any:
        if not isinstance(item, str):
            return self.value(item)
        if isinstance(name, str) and SECRET_NAME.search(name[-24:]):  # the name is the value's context
            label = f'{name[-40:]}: "'
            labelled = self.text(f'{label}{self.text(item)}"')
            if labelled.startswith(label) and labelled.endswith('"'):
                return labelled[len(label) : -1]
        return self.text(item)

    def _find(self, text: str, memory: _Memory, known_only: bool = False) -> list[Hit]:
        from factory.redaction.known import Known
        from factory.redaction.scan import scan

        known = memory.known = memory.known or Known(memory.values)
        masked = PLACEHOLDER.sub(lambda match: "\x7f" * len(match[0]), text)
        hits = merge(scan(masked, known, known_only=known_only))
        memory.warm |= not known_only
        return [part for hit in hits for part in _trim(hit, text)]

    def _replace(self, text: str, memory: _Memory) -> str:
        result = ""
        # Until nothing is found, since a placeholder can give the text beside it a new context.
        while hits := self._find(text, memory):
            parts, done = [], 0
            for hit in hits:
                digest = hmac.digest(self._key, text[hit.start : hit.end].encode("utf-8", "surrogatepass"), "sha256")
                parts += [text[done : hit.start], f"[REDACTED:{hit.kind}:{digest[:4].hex()}]"]
                done = hit.end
            result = text = "".join(parts) + text[done:]
        return result

    def _remember(self, memory: _Memory, key: str | bytes, result: str) -> None:
        size = sys.getsizeof(key) + sys.getsizeof(result) + 64
        if size > CACHE_BYTES // 2:
            return
        with self._lock:
            if memory.size + size > CACHE_BYTES // 2:
                memory.older, memory.recent, memory.size = memory.recent, {}, 0
            memory.recent[key] = result
            memory.size += size


def _trim(hit: Hit, text: str) -> Iterator[Hit]:
    """The parts of a hit outside placeholders, never splitting an escape: JSON in a string must stay JSON."""
    start, end = hit.start, min(hit.end, len(text))
    for inner in PLACEHOLDER.finditer(text, max(0, start - 100), end + 100):
        if inner.end() > start and inner.start() < end:
            if inner.start() > start:
                yield Hit(hit.kind, start, inner.start())
            start = inner.end()
    body = text[start:end]
    if (len(body) - len(body.rstrip("\\"))) % 2 and len(body) > 1:
        end -= 1
    if start < end:
        yield Hit(hit.kind, start, end)
