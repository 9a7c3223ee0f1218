"""Verdicts, and the evidence behind them."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"  # the change is at fault
    REFUSE = "refuse"  # the checker is at fault


class Finding(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A reviewer's remark on a place in the change, or its judgement of one criterion."""

    text: str
    level: str  # critical, high, medium or low; for a criterion pass, fail or unsure
    path: str = ""
    line: int = 0
    quote: str = ""


class Evidence(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What one gate, check or review said of one commit."""

    kind: Literal["gates", "setup", "check", "criteria", "code"]
    verdict: Verdict
    commit: str = ""
    reason: str = ""  # one line; never empty unless it passed
    doubts: tuple[str, ...] = ()  # why a passing change is not obvious, and needs the person
    command: str = ""
    output: str = ""
    seconds: float = 0.0
    tests: int | None = None
    findings: tuple[Finding, ...] = ()
