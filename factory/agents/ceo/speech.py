"""The CEO's reply while it is being written."""

import asyncio
import re
from collections.abc import Callable, Iterable

_EVERY_SECONDS = 0.1
_MOST = 20_000  # characters; the whole reply is shown once it is stored
_BLOCK = "-----BEGIN"
_OPEN_QUOTE = re.compile(r"""[=:]\s*(?:"[^"\n]*|'[^'\n]*|`[^`\n]*)\Z""")


def settled(text: str, secrets: Iterable[str]) -> str:
    """The text without an ending that may yet turn out to be a secret. Half of one cannot be recognised."""
    if text and not text[-1].isspace():
        text = text.removesuffix(text.rsplit(None, 1)[-1])
    ends = [len(text)]
    if (block := text.rfind(_BLOCK)) >= 0 and not re.search(r"-----END[^\n]*-----", text[block:]):
        ends.append(block)
    if quote := _OPEN_QUOTE.search(text):
        ends.append(quote.start() + 1)
    for secret in secrets:
        ends += [len(text) - gap.end() for gap in re.finditer(r"\s", secret) if text.endswith(secret[: gap.end()])]
    return text[: min(ends)]


class Speech:
    """Gathers the pieces, and shows what is safe of them a few times a second."""

    def __init__(self, redact: Callable[[str], str], secrets: Iterable[str], show: Callable[[str], None]) -> None:
        self.text = ""
        self._redact, self._secrets, self._show = redact, list(secrets), show
        self._timer: asyncio.TimerHandle | None = None

    def add(self, piece: str) -> None:
        self.text += piece
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_EVERY_SECONDS, self._flush)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _flush(self) -> None:
        self._timer = None
        self._show(self._redact(settled(self.text[:_MOST], self._secrets)))
