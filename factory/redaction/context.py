"""Layer three: our own rules, for what stands where a secret stands. RE2 keeps them linear on any input."""

import base64
import re
from collections.abc import Iterator
from contextlib import suppress

import re2

from factory.redaction.hits import Hit
from factory.redaction.looks import (
    PASSWORD_NAMES,
    SECRET_NAMES,
    could_be_password,
    is_reference,
    is_sample,
    looks_random,
)

# The commonest formats, whatever follows them and even when cut short.
_PREFIXES = {
    "anthropic-key": r"sk-ant-[a-z]{3,5}\d\d-[\w-]{20,}",
    "openai-key": r"sk-(?:proj|svcacct|admin)-[\w-]{20,}",
    "openrouter-key": r"sk-or-v1-[0-9a-f]{20,}",
    "api-key": r"sk-[A-Za-z0-9]{32,}",
    "google-key": r"AIza[\w-]{35}\b|AIza[\w-]{34}-",
    "github-token": r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}",
    "gitlab-token": r"glpat-[\w-]{20,}(?:\.\w{2,})*",
    "slack-token": r"xox[abeprs]-\d[A-Za-z0-9-]{20,}",
    "stripe-key": r"[sr]k_live_[A-Za-z0-9]{20,}",
    "npm-token": r"npm_[A-Za-z0-9]{36}",
    "huggingface-token": r"hf_[A-Za-z0-9]{34}\b",
    "groq-key": r"gsk_[A-Za-z0-9]{48,}",
    "jwt": r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}",
    "aws-key-id": r"(?:AKIA|ASIA)[A-Z2-7]{16}\b",
}
_PREFIXED = re2.compile(("(?:^|[^A-Za-z0-9])(?:" + "|".join(f"({p})" for p in _PREFIXES.values()) + ")").encode())

_ASSIGNED = re2.compile(
    rf"""(?i)(?:({PASSWORD_NAMES})|{SECRET_NAMES})["'\]]{{0,2}}[ \t]*(=>|:=|=|:|>)[ \t]*""".encode()
)
_VALUE = re.compile(r""""([^\s"\\]+)"|'([^\s'\\]+)'|["']?([^\s"'`\\<]+)""")
_BARE_KEY = re.compile(r"[\w+/.~-]+=*")
_NAME_OR_PATH = re.compile(r"[A-Za-z_$][\w$]*(\.[A-Za-z_]\w*)+|([.~]+|/[a-z]{3,}|/Users)/.*|.*(://|\$\{|\{\{).*")
_VARIABLE = re.compile(r"(?<![\w.])[A-Z0-9_]+$")
_LINE_OF_SETTINGS = re.compile(r"(?:^|\n)[ \t\d:+-]*[\w.-]*$")
_PAGING = re.compile(r"(?i)(page|next|continuation|sync|cancel|idempotency|client|change|public.?key)[_-]?token$")

_PLACED = {
    "auth-header": r"""(?i:\bbearer|authorization["']?[:=] *["']?(?:token|bot|key|apikey)?) *([\w+/.~-]{12,}=*)""",
    "url-token": r"(?i:[?&](?:key|sig|signature|x-amz-signature|x-goog-signature|auth))=([\w%+/.~-]{16,})",
    "password": r"""(?i:password(?: is)?|--(?:token|secret|api-key)) +["']?([\w+/!@#%^*-]{12,})(?:[\s"',]|$)""",
    "url-password": r"""[a-z]://[^\s/:@"']*:([^\s/@"'\\]+)@[\w\[]""",
    "basic-auth": r"\bBasic ([A-Za-z0-9+/]{8,}={0,2})",
}
_PLACES = re2.compile("|".join(_PLACED.values()).encode())

_KEY_MARK = re2.compile(rb"-----(?:(BEGIN)|END)[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)?-----")
_FULL_KEY_LINE = re.compile(r"([A-Za-z0-9+/]{40,}={0,2})")
_LAST_KEY_LINE = re.compile(r"""(?<![A-Za-z0-9+/])([A-Za-z0-9+/]+={0,2})(?:\\[rn])*["',+ \r]{0,4}$""")
_KEY_HEADER = re.compile(r"(Proc-Type|DEK-Info|Version|Comment): |^[\s\d:|+-]*$")


def find_prefixed(data: bytes) -> Iterator[Hit]:
    for match in _PREFIXED.finditer(data):
        kind, key = list(_PREFIXES)[match.lastindex - 1], match.group(match.lastindex).decode()
        if len(set(key)) > 10 and not is_sample(key) and (kind == "aws-key-id" or _is_key(key)):
            yield Hit(kind, *match.span(match.lastindex))


def _is_key(key: str) -> bool:
    return looks_random(key[-40:]) or bool(re.search("[A-Za-z0-9]{30}", key))


def find_by_context(data: bytes) -> Iterator[Hit]:
    text = data.decode()
    yield from _find_private_keys(data, text)
    for match in _PLACES.finditer(data):
        kind = list(_PLACED)[match.lastindex - 1]
        if _belongs(kind, match.group(match.lastindex).decode()):
            yield Hit(kind, *match.span(match.lastindex))
    yield from _find_assigned(data, text)


def _belongs(kind: str, value: str) -> bool:
    if kind == "basic-auth":
        with suppress(ValueError):
            value = base64.b64decode(value).decode("ascii").partition(":")[2]
            return value.isprintable() and " " not in value and (could_be_password(value) or looks_random(value))
        return False
    if kind == "url-password" and could_be_password(value):
        return not re.fullmatch(r"[A-Za-z_-]+", value) or looks_random(value)
    return looks_random(value) and not (kind == "url-password" and is_reference(value))


def _find_assigned(data: bytes, text: str) -> Iterator[Hit]:
    read_to = 0
    for match in _ASSIGNED.finditer(data):
        value = _VALUE.match(text, match.end()) if match.start() >= read_to else None
        if not value:
            continue
        group = value.lastindex or 0
        start, word = value.start(group), value[group]
        if len(word) > 256:  # or a long line of assignments would be read once for each
            read_to = start + len(word) - 256
        before = text[max(0, match.start() - 80) : match.start()]
        if match.group(1) and _is_setting(before, match.group(0).decode(), word, text[value.end() : value.end() + 1]):
            yield Hit("password", start, start + len(word))
            continue
        bare = _BARE_KEY.match(word)
        if not (match.group(1) and group < 3):  # only a quoted password may hold any character
            word = bare[0] if bare and word[bare.end() : bare.end() + 1] not in ("(", "[") else ""
        named = len(word) < 60 and _NAME_OR_PATH.fullmatch(word)
        if looks_random(word) and not named and not _PAGING.search(before + text[match.start() : match.start() + 5]):
            yield Hit("password" if match.group(1) else "secret", start, start + len(word))


def _is_setting(before: str, assignment: str, value: str, after: str) -> bool:
    """A weak password counts in a settings file or an environment. In code it is nearly always a test's."""
    if not (could_be_password(value) or (looks_random(value) and not is_reference(value))) or value[-1] in ",;:)({":
        return False
    if re.fullmatch("[A-Z_]+=", assignment):
        return not before or (before[-1] not in "(." and bool(_VARIABLE.search(before + assignment[:-1])))
    unquoted_to_the_end = after in ("", "\r", "\n") and '"' not in assignment
    return unquoted_to_the_end and bool(_LINE_OF_SETTINGS.search(before) and re.search(r"[A-Za-z]\d\d|\d[!@#]", value))


def _find_private_keys(data: bytes, text: str) -> Iterator[Hit]:
    """The lines after a BEGIN or before an END, whatever margin a diff, grep or line numbers gave them."""
    for mark in _KEY_MARK.finditer(data):
        forwards = bool(mark.group(1))
        spans: list[tuple[int, int]] = []
        for number, (start, end) in enumerate(_walk_lines(text, mark.end() if forwards else mark.start(), forwards)):
            line = text[start:end]
            if forwards and not spans and number < 5 and _KEY_HEADER.search(line):
                continue
            full = _FULL_KEY_LINE.search(line)
            body = full or _LAST_KEY_LINE.search(line)
            last = bool(spans) if forwards else number == 0  # only a key's last line is short
            if not body or not (full or (last and re.fullmatch(r"""[\s\d:|+"'-]*|\S+[:-]""", line[: body.start()]))):
                break
            spans.append((start + body.start(1), start + body.end(1)))
            if forwards and not full:
                break
        if any(end - start >= 40 and looks_random(text[start:end]) for start, end in spans):
            yield Hit("private-key", min(spans)[0], max(spans)[1])


def _walk_lines(text: str, at: int, forwards: bool) -> Iterator[tuple[int, int]]:
    """Spans of the lines beyond the one that holds `at`, until one is too long to be part of a key."""
    longest = 400
    if forwards:
        start = text.find("\n", at, at + longest) + 1
        while 0 < start < len(text):
            end = text.find("\n", start, start + longest)
            yield start, min(len(text), start + longest) if end < 0 else end
            start = end + 1
    else:
        end = text.rfind("\n", max(0, at - longest), at)
        while end > 0:
            start = text.rfind("\n", max(0, end - longest), end)
            yield max(0, end - longest) if start < 0 else start + 1, end
            end = start
