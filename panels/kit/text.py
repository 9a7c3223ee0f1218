"""Text on its way to the screen."""

import re
import time

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P_^X][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[()][0-9A-B]")
# Controls, direction overrides and lone surrogates get a visible stand-in, so that nothing can hide behind them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Without escape codes or control characters. Lines and tabs are kept."""
    if text.isprintable():
        return text
    return _UNPRINTABLE.sub("�", _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))


def flat(text: str) -> str:
    """Plain, and on one line."""
    return text if text.isprintable() else plain(text).expandtabs(4).replace("\n", " ")


def age(since: float, until: float | None = None) -> str:
    """Never finer than a minute, so that an idle panel has little to repaint."""
    minutes = int(((until or time.time()) - since) // 60)
    if minutes < 60:
        return f"{minutes}m" if minutes > 0 else "<1m"
    return f"{minutes // 60}h" if minutes < 48 * 60 else f"{minutes // (24 * 60)}d"


def clock(at: float) -> str:
    """The time of day, with the date unless it is today's."""
    moment = time.localtime(at)
    return time.strftime("%H:%M" if moment[:3] == time.localtime()[:3] else "%d %b %H:%M", moment)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
