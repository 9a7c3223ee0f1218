"""Layer two: Kingfisher's rules for vendors' key formats. It only scans; nothing is validated online."""

import re
from collections.abc import Iterator

from filelock import FileLock
from kingfisher_sdk import Finding, Rules, Scanner

from factory import paths
from factory.redaction.hits import Hit, name_kind
from factory.redaction.looks import could_be_password, is_sample, looks_random

# Rules whose secret is whatever stands in some position, so that samples and variables match as well.
_POSITIONAL = re.compile("credential-uri|connection-string|curl-auth|password|sensitive-url")
# Kingfisher hides the second half of a pair. Some of those are the secret half.
_SECRET_HALF = re.compile("secret-access-key|api-secret|passphrase|security-token")
_KEY_BODY = re.compile("[A-Za-z0-9+/]{40}")
# Some rules take quadratic time, so a long text is scanned in windows.
_WINDOW, _OVERLAP = 64 << 10, 8 << 10


class Vendors:
    def __init__(self) -> None:
        # The scanner keeps no cache below a folder that a group can write, as ~/.local often is.
        folder = paths.runtime_dir() / "secret-rules"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "lock"):  # compiling takes seconds, so one process does it for all
            self._scanner = Scanner(Rules(cache_dir=folder))

    def find(self, data: bytes) -> Iterator[Hit]:
        """`data` is ASCII without NULs: anything else may be taken for UTF-16, which shifts the offsets."""
        for at in range(0, max(1, len(data) - _OVERLAP), _WINDOW - _OVERLAP):
            yield from (Hit(hit.kind, at + hit.start, at + hit.end) for hit in self._scan(data[at : at + _WINDOW]))

    def _scan(self, data: bytes) -> Iterator[Hit]:
        findings = self._scanner.scan(data)
        paired = any(finding.visible for finding in findings)
        for finding in findings:
            kind = name_kind(re.sub(r"^(betterleaks\.|veles\.secrets/)|\.\d+$", "", finding.rule_id))
            wanted = finding.visible or (paired and _SECRET_HALF.search(kind) and not finding.secret.islower())
            if wanted and _is_credible(kind, finding.secret):
                yield from _locate(kind, finding, data)


def _is_credible(kind: str, secret: str) -> bool:
    if kind == "private-key":
        return bool(_KEY_BODY.search(secret))
    if _POSITIONAL.search(kind):
        password = re.search(r":([^:@/]+)(@|$)", secret)
        value = password[1] if password else secret
        return looks_random(value) or could_be_password(value)
    return not is_sample(secret)


def _locate(kind: str, finding: Finding, data: bytes) -> Iterator[Hit]:
    start, end = finding.location["start_offset"], finding.location["end_offset"]
    secret = finding.secret.encode()
    if finding.is_base64_encoded or secret in data[start:end]:
        yield Hit(kind, start, end)
    elif secret in data:
        yield from (Hit(kind, *match.span()) for match in re.finditer(re.escape(secret), data))
    else:
        yield Hit(kind, 0, len(data))  # there is a secret, and no telling where
