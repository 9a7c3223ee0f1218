"""What Gitea holds, as far as the factory cares. Importing this does not load the HTTP client."""

import hashlib
import hmac
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from factory.errors import FactoryError

# No redirect is followed, as the token would go with it.
MOVED = "If the repository was renamed or transferred, run `git remote set-url origin URL`; else mend the forge's url."


class ForgeDown(FactoryError):
    """The forge cannot be reached, or is failing. Nothing is lost: make the same call again later."""


class ForgeRefused(FactoryError):
    """The forge said no, and will until a person changes something, such as the token."""


class Repo(Struct, frozen=True):
    owner: str
    name: str

    def __str__(self) -> str:
        return f"{self.owner}/{self.name}"


class Pull(Struct, frozen=True, kw_only=True):
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    base: str  # the branch
    head: str  # the commit
    merge_commit: str = ""  # differs from `head` if a person merged it some other way than by fast-forward


class MergeResult(StrEnum):
    MERGED = "merged"
    BASE_MOVED = "base moved"  # rebase, check again, push and retry
    BLOCKED = "blocked"


class Merge(Struct, frozen=True):
    result: MergeResult
    reason: str = ""


class Remark(Struct, frozen=True, kw_only=True):
    """What a person wrote on a pull request."""

    id: int  # rises in the order of publishing; the remarks of one review share one
    author: str
    text: str
    path: str = ""
    line: int = 0


class Issue(Struct, frozen=True, kw_only=True):
    number: int
    title: str
    body: str
    url: str
    labels: tuple[str, ...] = ()
    author: str = ""


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    """Whether a webhook's X-Gitea-Signature fits its raw body. With no secret, nothing is signed."""
    expected = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return bool(secret) and signature.isascii() and hmac.compare_digest(expected, signature)
