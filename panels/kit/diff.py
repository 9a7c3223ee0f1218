"""A patch, with line numbers, and a reviewer's findings under the lines that they are about."""

import re
from collections.abc import Sequence

from factory.model.verdict import Finding
from panels.kit.actions import action
from panels.kit.lines import TextView
from panels.kit.rows import BLANK, Row, Span, paragraph
from panels.kit.theme import mark

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@(.*)")
_NOTED = ("new file", "deleted file", "rename from", "Binary files", "old mode", "new mode")
_MARGIN = 7


def diff_rows(patch: str, findings: Sequence[Finding] = ()) -> list[Row]:
    """A finding whose line the patch does not show comes first. A file's heading has its path as `value`."""
    unplaced: dict[tuple[str, int], list[Finding]] = {}
    for finding in findings:
        unplaced.setdefault((finding.path, finding.line), []).append(finding)
    rows: list[Row] = []
    for part in re.split(r"^diff --git ", patch, flags=re.MULTILINE):
        if part.strip():
            rows += [*_file_rows(part.rstrip("\n").split("\n"), unplaced), BLANK]
    apart = [row for group in unplaced.values() for finding in group for row in finding_rows(finding)]
    return [*apart, *([BLANK] if apart else []), *rows[:-1]]


def finding_rows(finding: Finding, indent: int = 0, with_place: bool = True) -> list[Row]:
    sign, tone = mark(finding.level)
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    lead = f"{sign} {finding.level}" + (f" {place}" if place and with_place else "")
    first, _, rest = finding.text.strip().partition("\n")
    return [
        Row([" " * indent, (lead, f"bold {tone}"), "  ", first], wrap=True, indent=indent + 2),
        *paragraph(rest, indent=indent + 2),
    ]


def _file_rows(lines: list[str], findings: dict[tuple[str, int], list[Finding]]) -> list[Row]:
    start = next((n for n, line in enumerate(lines) if _HUNK.match(line)), len(lines))
    head, body = lines[:start], lines[start:]
    named = [line[4:].strip('"\t')[2:] for line in head if line[:4] in ("--- ", "+++ ") and line[4:] != "/dev/null"]
    path = named[-1] if named else lines[0].rpartition(" b/")[2]
    added, removed = (sum(line.startswith(sign) for line in body) for sign in "+-")
    counts: list[Span] = [(f"+{added}", "good"), " ", (f"−{removed}", "bad")]
    rows = [Row([(path, "bold")], counts, value=path, wrap=True, fill="on-surface")]
    rows += [Row([(line, "muted")], wrap=True) for line in head if line.startswith(_NOTED)]
    old = new = 0
    for line in body:
        sign, text = line[:1], line[1:].removesuffix("\r")
        if sign == "@" and (hunk := _HUNK.match(line)):
            old, new = int(hunk[1]), int(hunk[2])
            if max(old, new) > 1:
                rows.append(Row([("    ⋯ ", "faint"), (hunk[3], "muted")]))
        elif sign == "-":
            spans: list[Span] = [(f"{old:>5}", "muted"), ("− ", "bad"), text]
            rows.append(Row(spans, wrap=True, indent=_MARGIN, fill="on-removed"))
            old += 1
        elif sign == "\\":
            rows.append(Row([(" " * (_MARGIN - 1) + text, "muted")]))
        else:
            lead, fill = ("+ ", "on-added") if sign == "+" else ("  ", "")
            rows.append(Row([(f"{new:>5}", "muted"), (lead, "good"), text], wrap=True, indent=_MARGIN, fill=fill))
            for finding in findings.pop((path, new), ()):
                rows += finding_rows(finding, _MARGIN - 2, with_place=False)
            old, new = old + (sign != "+"), new + 1
    return rows


class DiffView(TextView):
    def __init__(self, empty: str = "Nothing has changed yet.", id: str | None = None) -> None:
        super().__init__(empty, id=id)
        self._shown: tuple[str, tuple[Finding, ...]] = ("", ())

    def set_patch(self, patch: str, findings: Sequence[Finding] = ()) -> None:
        if (shown := (patch, tuple(findings))) != self._shown:
            self._shown = shown
            self.set_rows(diff_rows(patch, findings))

    def copied_text(self) -> str:
        return self._shown[0]

    @action("n ]", "The next file", hint="next file")
    def next_file(self) -> None:
        self.jump(next((y for y in self._files() if y > self.scroll_y), self.scroll_y))

    @action("N [", "The previous file")
    def previous_file(self) -> None:
        self.jump(max((y for y in self._files() if y < self.scroll_y), default=0))

    def _files(self) -> list[int]:
        return [y for y, line in enumerate(self.lines) if line.row.value]
