"""Runs the three layers over a text, and again over each decoding of it."""

import re
import threading
from collections.abc import Callable

from factory.redaction.context import find_by_context, find_prefixed
from factory.redaction.hits import Hit, trace_back
from factory.redaction.known import Known
from factory.redaction.vendors import Vendors

_COLOUR = r"\x1b\[[0-9;?]{0,40}[A-Za-z]"
_COLOURS = re.compile(_COLOUR.encode())
_ENCODED = re.compile(rf"""{_COLOUR}|\x00|\\u[0-9a-fA-F]{{4}}|\\x1[bB]|\\033|\\[nrt"/\\]|%[2-7][0-9A-Fa-f]""")
_ESCAPES = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"', r"\/": "/", r"\\": "\\", r"\033": "\x1b"}
_DEPTH = 3  # coloured output, in JSON, in JSON
# Many of Kingfisher's rules match only if a space or a quote follows the key.
_PUNCTUATION = b",.:;()[]{}<>&@|!?*#\\"
_BLANK = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))

_loading = threading.Lock()
_loaded: list[Vendors] = []


def load_vendors() -> Vendors:
    with _loading:
        if not _loaded:
            _loaded.append(Vendors())
        return _loaded[0]


def scan(text: str, known: Known, *, known_only: bool = False) -> list[Hit]:
    """Every layer's hits, the surest first. They may overlap."""
    hits = _through_decodings(text, known.find, _DEPTH)
    return hits if known_only else hits + _through_decodings(text, _guess, _DEPTH)


def _guess(text: str) -> list[Hit]:
    data = text.encode("ascii", "replace").replace(b"\0", b" ")  # a byte for each character, so offsets agree
    plain = _COLOURS.sub(lambda match: b" " * len(match[0]), data)
    blanked = plain.translate(_BLANK) + b" "
    vendors = load_vendors()
    return [*find_prefixed(plain), *vendors.find(data), *vendors.find(blanked), *find_by_context(data)]


def _through_decodings(text: str, find: Callable[[str], list[Hit]], depth: int) -> list[Hit]:
    hits = find(text)
    decoded = _ENCODED.sub(_decode, text) if depth else text
    if len(decoded) < len(text):
        hits += trace_back(_through_decodings(decoded, find, depth - 1), text, _ENCODED, _decode)
    return hits


def _decode(match: re.Match[str]) -> str:
    code = match[0]
    if code[0] in "\x1b\0":
        return ""
    return _ESCAPES.get(code) or chr(int(code.lstrip("\\ux%"), 16))
