"""Made-up secrets from a seed, and the test for whether one got out. It shares no code with the scanners."""

import base64
import json
import random
import re
import string
import textwrap
from collections.abc import Iterable, Iterator
from functools import lru_cache
from urllib.parse import quote

from ahocorasick_rs import AhoCorasick
from msgspec import Struct

WINDOW = 12  # this many characters in a row are a leak
_ALNUM = string.ascii_letters + string.digits
_HEX = "0123456789abcdef"


class Canary(Struct, frozen=True):
    name: str
    secret: str  # what must not get out
    text: str  # what to plant: the secret, with any context or encoding that its format has
    registered: bool = False  # found only if the redactor is told of `secret`


class _Dice(random.Random):
    def chars(self, count: int, alphabet: str = _ALNUM) -> str:
        return "".join(self.choices(alphabet, k=count))


def make_canaries(seed: int) -> list[Canary]:
    """One for each supported format, then the registered ones in each of their encodings."""
    return [*make_keys(seed), *make_contexts(seed), *(form for c in make_registered(seed) for form in encode(c))]


def make_registered(seed: int) -> list[Canary]:
    """Secrets of no recognisable format. Tell the redactor `{canary.secret: canary.name}`."""
    dice = _Dice(f"registered {seed}")
    secrets = {
        "provider-key": dice.chars(44),
        "gitea-token": dice.chars(40, _HEX),
        "env-password": f"Plum{dice.chars(4, string.digits)}&{dice.chars(3, string.ascii_lowercase)}",
    }
    return [Canary(name, secret, secret, registered=True) for name, secret in secrets.items()]


def encode(canary: Canary) -> list[Canary]:
    """A registered canary as it is, and as JSON, URL, hex and base64 (at each alignment, and wrapped)."""
    secret, data = canary.secret, canary.secret.encode()
    forms = {
        "plain": secret,
        "json": json.dumps(secret).replace("&", r"\u0026"),
        "url": quote(secret, safe=""),
        "hex": data.hex(),
        **{f"base64-{shift}": base64.b64encode(b"=" * shift + data + b"\n").decode() for shift in range(3)},
        "base64-wrapped": base64.encodebytes(b"-" * 52 + data + b"-" * 20).decode(),
    }
    return [Canary(f"{canary.name} {form}", secret, text, registered=True) for form, text in forms.items()]


def make_keys(seed: int) -> list[Canary]:
    """Vendors' keys, which are found with no context."""
    dice = _Dice(f"keys {seed}")
    chars, safe = dice.chars, _ALNUM + "-_"
    claims = ({"alg": "HS256", "kid": chars(8)}, {"sub": chars(16), "iat": dice.randrange(10**9, 2 * 10**9)})
    signed = ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in claims)
    keys = {
        "anthropic": f"sk-ant-api03-{chars(93, safe)}AA",
        "anthropic-oauth": f"sk-ant-oat01-{chars(93, safe)}AA",
        "openai": f"sk-proj-{chars(74, safe)}T3BlbkFJ{chars(74, safe)}",
        "openrouter": f"sk-or-v1-{chars(64, _HEX)}",
        "deepseek": f"sk-{chars(32, _HEX)}",
        "google": f"AIza{chars(35, safe)}",
        "groq": f"gsk_{chars(52)}",
        "huggingface": f"hf_{chars(34, string.ascii_letters)}",
        "github": f"ghp_{chars(36)}",
        "github-fine-grained": f"github_pat_{chars(22)}_{chars(59)}",
        "gitlab": f"glpat-{chars(20)}",
        "slack": f"xoxb-{chars(12, '123456789')}-{chars(13, '123456789')}-{chars(24)}",
        "stripe": f"sk_live_{chars(32)}",
        "npm": f"npm_{chars(36)}",
        "aws-key-id": f"AKIA{chars(16, string.ascii_uppercase + '234567')}",
        "sendgrid": f"SG.{chars(22)}.{chars(43)}",
        "digitalocean": f"dop_v1_{chars(64, _HEX)}",
        "jwt": f"{signed}.{chars(43)}",
    }
    return [Canary(name, key, key) for name, key in keys.items()]


def make_contexts(seed: int) -> list[Canary]:
    """Secrets that only their surroundings give away."""
    dice = _Dice(f"contexts {seed}")
    chars = dice.chars
    basic = base64.b64encode(f"deploy:{chars(18)}".encode()).decode()
    key = ["\n".join(textwrap.wrap(base64.b64encode(dice.randbytes(260)).decode(), 64)) for _ in range(2)]
    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    forms = {
        "password-variable": ("DB_PASSWORD={}", f"Fern{chars(4, '2468')}{chars(3, 'bcdgh')}"),
        "secret-assignment": ('client_secret = "{}"', chars(32)),
        "aws-secret": ("aws_secret_access_key = {}", chars(40, _ALNUM + "+/")),
        "bearer": ("Authorization: Bearer {}", chars(40)),
        "basic": ("Authorization: Basic {}", basic),
        "query-token": ("https://files.invalid/a?access_token={}&page=2", chars(32)),
        "url-password": ("postgres://app:{}@db.invalid/app", chars(20)),
        "private-key": (f"{begin}\n{{}}\n{end}", key[0]),
        "private-key-cut-off": (f"{begin}\n{{}}", key[1][:194]),
    }
    return [Canary(name, secret, form.format(secret)) for name, (form, secret) in forms.items()]


class Detector:
    """A leak is twelve characters of a secret in a row (or all of a shorter one), in any encoding."""

    def __init__(self, canaries: Iterable[Canary]) -> None:
        by_secret = {canary.secret: canary for canary in reversed(list(canaries))}
        pieces = {piece: canary for secret, canary in by_secret.items() for piece in _pieces(secret)}
        self._owners, self._search = list(pieces.values()), AhoCorasick(pieces)

    def find(self, haystack: str | bytes) -> list[Canary]:
        text = (haystack.encode(errors="replace") if isinstance(haystack, str) else haystack).decode(errors="replace")
        joined = re.sub(r"\\+[rn]|[\r\n]", "", text)
        matches = self._search.find_matches_as_indexes(f"{text}\n{joined}", overlapping=True)
        return list(dict.fromkeys(self._owners[index] for index, _, _ in matches))


def leaks(canary: Canary, haystack: str | bytes) -> bool:
    return bool(_detector(canary).find(haystack))


@lru_cache(maxsize=256)
def _detector(canary: Canary) -> Detector:
    return Detector([canary])


def _pieces(secret: str) -> Iterator[str]:
    for start in range(max(1, len(secret) - WINDOW + 1)):
        piece = secret[start : start + WINDOW]
        data = piece.encode()
        escaped = json.dumps(piece)[1:-1]
        yield from {piece, escaped, quote(piece, safe=""), data.hex(), data.hex().upper()}
        for amp in (r"\u0026", r"\\u0026") if "&" in piece else ():
            yield escaped.replace("&", amp)
        for shift in range(3):  # the whole groups of three bytes, wherever the groups begin
            yield base64.b64encode(data[shift:][: (len(data) - shift) // 3 * 3]).decode()
