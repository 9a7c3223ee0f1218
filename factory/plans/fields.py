"""The wording inside one line of a written plan: ids, labels and `name: value` fields."""

import re
from contextlib import suppress
from difflib import get_close_matches
from typing import NamedTuple

import msgspec

_NUMBER = r"\d{1,6}(?:\.\d{1,4})*"
PHASE = re.compile(
    rf"(?:phase|stage|milestone|sprint)\s*(?:{_NUMBER}[a-z]?|\s(?:[ivx]{{1,4}}|[a-z]|one|two|three|four|five|six))"
    r"(?:\s?[:.)(–—].*|\s-\s.*|\s(?-i:[A-Z]).*)?|phase:.+",
    re.IGNORECASE,
)
TASK_ID = re.compile(
    rf"(?:\[(?=[^\]]{{2,20}}\])|\((?=[^)]{{2,20}}\)))?(?:T-?|task\s?#?T?)(?P<number>{_NUMBER}(?-i:[a-z])?)"
    r"(?:(?P<mark>[\])]\s?[:–—-]?|\s?[:–—]|\.(?=\s)|\s-\s)\s*|\s+|$)",
    re.IGNORECASE,
)
LABEL = re.compile(r"([A-Za-z0-9][A-Za-z0-9_-]{0,39}):\s+(?=\S)")
NUMBERED = re.compile(rf"(?:step\s?({_NUMBER})\s?[:.)–—-]|({_NUMBER})[.):]|(\d+(?:\.\d+)+))\s+", re.IGNORECASE)

ASIDE = re.compile(
    r"(?:general |technical |implementation |design )?notes?|background|context|overview|summary|intro(?:duction)?"
    r"|goals?|objectives?|motivation|why|non-goals?|(?:out of |in )?scope|constraints|assumptions|conventions|rules"
    r"|guidelines|risks|(?:open )?questions|references|links|glossary|(?:table of )?contents|appendix|tech stack"
    r"|success criteria|acceptance criteria|definition of done|done|completed|won't do",
    re.IGNORECASE,
)
GENERIC = re.compile(r"(?i)(?:the |my |project |implementation )?(?:plan|tasks?|task list|to[- ]?dos?|steps|phases)")
NOTHING = re.compile(r"(?:none|nothing|n/a|[-–—]|\[\])?\.?", re.IGNORECASE)

# A name with a question mark is also everyday English: its line is a field only if the value fits.
_NAMES = {
    "role": "role, owner?, assignee?, assigned to?, agent?",
    "after": "after, depends on, depends, depend on, deps, blocked by, dependencies?, dependency?, requires?, needs?, "
    "prerequisites?",
    "files": "files, file, file(s)",
    "check": "check",
    "criteria": "criteria, acceptance criteria, acceptance, done when, definition of done",
    "priority": "priority?",
    "issue": "issue?, closes?",
    **{name: name for name in ("id", "title", "phase", "description", "goal", "notes")},
}
_SPELLINGS = {name.rstrip("?"): (key, "?" in name) for key, names in _NAMES.items() for name in names.split(", ")}
_FIELD = re.compile(r"[*_`]{0,2}([A-Za-z][A-Za-z ()_-]{0,24}?)[*_`]{0,2}\s?[:：](?:\*\*|__|[*_](?=\s))?\s*(.*)")
_INLINE_NAME = r"(?:role|after|depends on|depends|deps|blocked by|files?|check|priority|issue)"
_SUFFIX = re.compile(
    rf"\s(?:\((?P<round>{_INLINE_NAME}\b(?:[^()]|\([^()]*\))*)\)|\[(?P<square>{_INLINE_NAME}\b[^\[\]]*)\])\.?$"
    r"|(?:[,;]|\s[-–—|])?\s(?P<bare>(?:role|after|depends on|blocked by):.*|(?:after|depends on) T\d[T\d, and]*"
    r"|(?<=[-–—]\s)(?:after|depends on) \d[\d, and]*)$",
    re.IGNORECASE,
)


class Field(NamedTuple):
    name: str
    value: str
    loose: bool = False  # it may turn out to be plain text


def read_field(text: str) -> Field | None:
    if found := _FIELD.fullmatch(text):
        if spelling := _SPELLINGS.get(re.sub("[_-]", " ", found[1].lower().strip())):
            return Field(spelling[0], found[2].strip(), spelling[1])
    elif found := re.fullmatch(r"(?:depends on|blocked by|after) (T\d[T\d, and]*)\.?", text, re.IGNORECASE):
        return Field("after", found[1])
    return None


def misspelt_field(text: str) -> str | None:
    """The field that a line such as "chek: pytest" is one slip of the finger away from."""
    if (found := re.match(r"([a-z]{3,9}):\s+\S", text)) and not read_field(text):
        for name in get_close_matches(found[1], ("after", "check", "criteria"), 1, 0.8):
            return name
    return None


def split_inline_fields(title: str) -> tuple[str, list[tuple[Field, str]]]:
    """Take "(after: T1)" or "[role: qa]" off the end of a title. Each field comes with its own text."""
    fields: list[tuple[Field, str]] = []
    while len(fields) < 10 and (found := _SUFFIX.search(title, max(0, len(title) - 500))):
        inner = found["round"] or found["square"] or found["bare"]
        parts = re.split(rf"[,;|]?\s(?={_INLINE_NAME}:)", inner, flags=re.IGNORECASE)
        if plain := re.fullmatch(r"(?:after|depends on|blocked by) ([^:]+)", parts[0], re.IGNORECASE):
            fields.append((Field("after", plain[1], loose=True), found[0] if len(parts) == 1 else f" ({parts[0]})"))
            parts = parts[1:]
        read = [(field, f" ({part})") for part in parts if (field := read_field(part))]
        if len(read) < len(parts):
            break
        fields += read
        title = title[: found.start()].rstrip()
    return title, fields


def unwrap(text: str) -> str:
    """Without the bold that wraps it or its first words."""
    if found := re.match(r"\*\*(?=\S)([^*]{1,500})\*\*|__([^_]{1,500} [^_]{1,500})__", text):
        return (found[1] or found[2]) + text[found.end() :]
    return text


def bare(text: str) -> str:
    """A heading or label without bold, emoji or a final colon, to compare with known names."""
    return re.sub(r'^[^\w"]+', "", unwrap(text).rstrip(": "))


def exact(value: str) -> str | None:
    """A JSON string stands for exactly itself, line breaks and all."""
    if value.startswith('"'):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(value, type=str)
    return None


def exact_list(value: str) -> list[str] | None:
    if value.startswith('["'):
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(value, type=list[str])
    return None


def read_value(value: str) -> str:
    if (text := exact(value)) is not None:
        return text
    return found[1].strip() if (found := re.fullmatch(r"`([^`]+)`\.?", value)) else value


def read_files(value: str) -> list[str]:
    if (names := exact_list(value)) is not None:
        return names
    if NOTHING.fullmatch(value):
        return []
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    names = []
    for part in re.split(r"[,;](?![^{},;]{0,80}(?:,[^{},;]{0,80}){0,9}\})", value):
        words = [word for word in part.split() if word not in ("and", "&")]
        names += (
            words if all(re.search(r"[./]|^`.*`$", word) for word in words) else [part.strip().removeprefix("and ")]
        )
    return [name for name in (name.strip("`\"'“”") for name in names) if name]
