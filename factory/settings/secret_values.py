"""Which values in `.env` files and URLs are secrets.

A value that is taken for one is removed from all that a model reads, so a common word must never count.
"""

import io
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

SHORTEST = 6
MAX_ENV_BYTES = 1_000_000
RESCAN_SECONDS = 30

_COMMON = re.compile(
    r"""password|passwd|secret|token|default|example|sample|testing|development|develop|production|staging|localhost
    |postgres(?:ql)?|mariadb|mongodb|sqlite3?|rabbitmq|elastic|minioadmin|docker|ollama|lm-?studio|django|laravel
    |database|administrator|username|enabled|disabled|required|optional|undefined|unused|bearer|private|public|session
    |string|api[-_]?key|not[-_]?(?:needed|required|set)|change[-_]?(?:me|it|this)|replace[-_]?me|placeholder|redacted
    |your[-_ ][a-z_ -]+|<[^<>]*>|\$\{\w+\}|\$\(.*\)|(?-i:\$[A-Z_]+)|[x*.0_-]+""",
    re.IGNORECASE | re.VERBOSE,
)
_SECRET_NAME = re.compile(
    r"PASSW|PASSPHRASE|SECRET|TOKEN(?!S|IZ)|CREDENTIAL|APIKEY|(?:^|_)(?:\w*PASS|\w*PWD|PW|PAT|PIN|KEYS?|SALT|AUTH)(?:_|\d*$)"
)
# A name that ends like this says something about a secret, and does not hold one.
_ABOUT = re.compile(
    r"_(?:FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|HOSTNAME|DOMAIN|PORT|NAME|USER|USERNAME|EMAIL|ID|TYPE|MODE|METHOD|PROVIDER"
    r"|BACKEND|DRIVER|MODEL|ALGORITHM|HEADER|PREFIX|ISSUER|AUDIENCE|REGION|TTL|TIMEOUT|EXPIRY|EXPIRES|EXPIRES_IN"
    r"|EXPIRATION|LIFETIME|SECONDS|MINUTES|MS|LENGTH|LIMIT|SIZE|ROUNDS|ENABLED|VERSION)$"
)
_ENV_FILE = re.compile(r"\.env.*|.+\.env")
_TEMPLATE = re.compile(r"example|sample|template|tmpl|\.dist$|\.defaults?$|\.schema$", re.IGNORECASE)
_FOREIGN = {"node_modules", "vendor", "venv", "target", "dist", "build", "__pycache__"}


def is_distinctive(value: str) -> bool:
    return len(value) >= SHORTEST and not _COMMON.fullmatch(value)


def _looks_random(value: str, shortest: int) -> bool:
    """Names such as "claude-sonnet-4-5" have no long run of mixed characters."""
    return any(
        re.search(r"\d", run) and re.search("[A-Za-z]", run)
        for run in re.findall(rf"[A-Za-z0-9]{{{shortest},}}", value)
    )


def in_url(url: str) -> Iterator[str]:
    """Its password, a token in place of a user, and query values with telling names."""
    found = [value for name, value in re.findall(r"[?&;]([\w-]+)=([^&;#]+)", url) if _SECRET_NAME.search(name.upper())]
    if login := re.match(r"[\w+.:-]+://([^:/@]*)(?::([^/]*))?@", url):
        found += [login[2] or "", login[1] if _looks_random(login[1], 12) else ""]
    for value in found:
        yield from (value, unquote(value))


def in_alert_url(url: str) -> Iterator[str]:
    """Apprise URLs carry tokens in any position, even the host's."""
    yield url
    yield from in_url(url)
    for part in re.split(r"[/:@?&=#]", url.partition("://")[2]):
        mixed = len(part) >= 12 and "." not in part and not re.fullmatch("[A-Za-z][a-z]{0,18}", part)
        if mixed or _looks_random(part, 16 if "." in part else 8):
            yield from (part, unquote(part))


def in_env_files(root: Path) -> Iterator[str]:
    """The root is listed every time. Folders two deep are searched now and then, but their files always read anew."""
    for path in (*_env_files(root), *_nested_env_files(root, int(time.monotonic() / RESCAN_SECONDS))):
        with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
            yield from _in_env_text(file.read(MAX_ENV_BYTES))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return list(entries)
    return []


def _env_files(folder: Path) -> list[Path]:
    named = [entry for entry in _entries(folder) if ".env" in entry.name and _ENV_FILE.fullmatch(entry.name)]
    return [Path(entry.path) for entry in named if not _TEMPLATE.search(entry.name) and entry.is_file()]


def _folders(folder: Path) -> list[Path]:
    own = [entry for entry in _entries(folder) if entry.name[0] != "." and entry.name not in _FOREIGN]
    return [Path(entry.path) for entry in own if entry.is_dir(follow_symlinks=False)]


@lru_cache(maxsize=4)
def _nested_env_files(root: Path, period: int) -> list[Path]:
    return [path for top in _folders(root) for folder in (top, *_folders(top)) for path in _env_files(folder)]


@lru_cache(maxsize=256)
def _in_env_text(text: str) -> tuple[str, ...]:
    from dotenv.parser import parse_stream

    found: list[str] = []
    # An old key that was commented out may still work.
    revived = "\n".join(re.findall(r"(?m)^#+ *((?:export )?[A-Z_][A-Z0-9_]*=\S+) *$", text))
    for entry in (*parse_stream(io.StringIO(text)), *parse_stream(io.StringIO(revived))):
        name, _, typed = entry.original.string.strip().partition("=")
        if entry.key or entry.error:
            name, typed = (entry.key or name).upper().replace("-", "_"), typed.strip()
            value = (entry.value or typed.strip("\"'") if entry.error else entry.value or "").strip()
            if _is_secret(name, value):
                # As typed too: escapes and line breaks differ between the file and the program that reads it.
                found += [value, *(line for line in value.splitlines() if _looks_random(line, 20))]
                found += [quoted[2]] if (quoted := re.match(r"""(["'])(.*)\1""", typed)) else []
            if "://" in value:
                found += in_alert_url(value) if re.search("WEBHOOK|APPRISE", name) else in_url(value)
            found += re.findall(r"(?i)(?:^|[; ])(?:password|pwd|accountkey)=([^; ]+)", value)
    return tuple(found)


def _is_secret(name: str, value: str) -> bool:
    if "://" in value or _ABOUT.search(name):
        return False
    if _SECRET_NAME.search(name):
        # SORT_KEY=created_at is no secret, while DB_PASSWORD=sunshine is.
        vague = not re.search("PASS|PWD|PW$|SECRET|TOKEN|API_?KEY|SALT", name)
        return not (vague and re.fullmatch(r"[a-z_]{1,15}|[~.]?/[\w./-]+\.\w+", value))
    return not re.search(r"[\s/]|SHA$|COMMIT", value + name) and _looks_random(value, 20)
