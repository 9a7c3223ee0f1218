"""Layer one: the exact values that we were told of, in their usual encodings."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote, quote_plus

from ahocorasick_rs import AhoCorasick

from factory.redaction.hits import Hit, merge, trace_back
from factory.redaction.looks import looks_random

_PIECE = 20

# Wrapping, indenting, a diff's margin and the two base64 alphabets differ only in these.
_FILLER = " \t\r\n+-/_"
_FILLERS = re.compile(f"[{re.escape(_FILLER)}]+")
_LINE_NUMBER = re.compile(r"\n *\d+[:\t|]")


def encode_base64(data: bytes) -> Iterator[str]:
    """The characters that `data` alone decides, at each of its three alignments within longer data."""
    for offset, skip in enumerate((0, 2, 3)):
        yield base64.b64encode(bytes(offset) + data).decode()[skip : (offset + len(data)) * 8 // 6]


def _squeeze(text: str) -> str:
    return text.encode("ascii", "replace").translate(None, _FILLER.encode()).decode()


def _without_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "replace").decode()


class Known:
    def __init__(self, values: Mapping[str, str]) -> None:
        exact: dict[str, str] = {}
        squeezed: dict[str, str] = {}
        for value, kind in sorted(values.items()):
            plain = _without_surrogates(value)
            data = plain.encode()
            packed = [*encode_base64(data), data.hex(), data.hex().upper()]
            spelt = [plain, json.dumps(plain)[1:-1], quote(plain), quote(plain, safe=""), quote_plus(plain)]
            if re.fullmatch(r"[\w-]{24,256}", plain) and looks_random(plain):  # a key is often printed cut short
                pieces = (plain[start : start + _PIECE] for start in range(len(plain) - _PIECE + 1))
                spelt += [piece for piece in pieces if looks_random(piece)]
            exact |= dict.fromkeys(spelt + packed, kind)
            wrappable = [*packed, plain] if plain.isascii() and len(plain) >= _PIECE else packed
            squeezed |= {form: kind for form in map(_squeeze, wrappable) if len(form) >= 8}
        self._exact, self._squeezed = _Search(exact), _Search(squeezed)

    def find(self, text: str) -> list[Hit]:
        hits = self._exact.find(_without_surrogates(text))
        unnumbered = _LINE_NUMBER.sub(lambda match: " " * len(match[0]), text)
        wrapped = self._squeezed.find(_squeeze(unnumbered))
        return [*hits, *trace_back(wrapped, unnumbered, _FILLERS, lambda _: "")]


class _Search:
    def __init__(self, kinds: dict[str, str]) -> None:
        self._kinds = list(kinds.values())
        self._automaton = AhoCorasick(kinds)

    def find(self, text: str) -> list[Hit]:
        matches = self._automaton.find_matches_as_indexes(text, overlapping=True)
        return merge(Hit(self._kinds[index], start, end) for index, start, end in matches) if matches else []
