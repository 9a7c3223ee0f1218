"""The list of changes, and what is shown of the selected one."""

from collections.abc import Sequence

from msgspec import Struct

from factory.api.changes import read_change
from factory.model.task import Stage
from factory.model.verdict import Finding
from factory.record.reader import Reader
from factory.views import forge
from factory.views.queue import QueueLine, merged, queue
from factory.views.story import story
from panels.kit.rows import BLANK, Row, Span, heading, paragraph
from panels.kit.story import latest_findings
from panels.kit.text import age, count
from panels.kit.theme import mark

_STATES = {
    Stage.COMMITTING: "checking",
    Stage.VERIFYING: "checking",
    Stage.QUEUED: "merging",
    Stage.OBSTRUCTED: "blocked",
}


class Changes(Struct, frozen=True):
    lines: dict[str, QueueLine]  # by task as R1/T2
    pulls: dict[str, forge.PullLine]
    connection: forge.Connection | None
    branch: str


class Review(Struct, frozen=True):
    patch: str = ""
    findings: tuple[Finding, ...] = ()


def read_changes(record: Reader) -> Changes:
    lines = {line.key: line for line in (*queue(record), *merged(record))}
    runs = {line.run for line in lines.values()}
    pulls = {f"{pull.run}/{pull.task}": pull for run in runs for pull in forge.pulls(record, run)}
    latest = record.latest_run()
    return Changes(lines, pulls, forge.connection(record), latest.branch if latest else "")


def read_review(record: Reader, task: str) -> Review:
    return Review(read_change(record, task).patch, latest_findings(story(record, task)))


def change_rows(changes: Changes, width: int, spaced: bool) -> list[Row]:
    groups: dict[str, list[QueueLine]] = {"To approve": [], "Queue": [], "Branches": [], "Merged": []}
    for line in changes.lines.values():
        rest = "Merged" if line.stage is Stage.MERGED else "Branches"
        groups["To approve" if line.approval else "Queue" if line.place else rest].append(line)
    several_runs = len({line.run for line in changes.lines.values()}) > 1
    rows: list[Row] = []
    for title, lines in groups.items():
        if lines:
            rows += [BLANK] if rows and spaced else []
            rows.append(heading(title, "" if title == "Merged" else str(len(lines)), "warn" * bool(lines[0].approval)))
            rows += [_row(line, changes.pulls.get(line.key), several_runs, width) for line in lines]
    return rows


def caption_rows(line: QueueLine, pull: forge.PullLine | None, findings: Sequence[Finding]) -> list[Row]:
    place = line.commit[:7] if line.stage is Stage.MERGED else line.branch
    noted: list[Span] = [(count(len(findings), "finding"), "warn", "next_finding")] if findings else []
    rows = [Row([(f"{line.task} {line.title}", "bold"), (f"  {place}", "muted")], noted)]
    if pull:
        rows.append(
            Row([(f"#{pull.number} {pull.state}", "other", "open_pull"), (f"  {pull.url}", "muted", "open_pull")])
        )
    why = line.approval.text.removeprefix(f"{line.task} {line.title}: ") if line.approval else line.reason
    return rows + paragraph(why[:300], "bad" if line.stage is Stage.FAILED else "warn")[:2]


def _row(line: QueueLine, pull: forge.PullLine | None, with_run: bool, width: int) -> Row:
    sign = mark(_STATES.get(line.stage, line.stage))
    name = (f" {line.key if with_run else line.task} ", "muted")
    right: list[Span] = [(f"#{pull.number} {pull.state}  ", "other")] if pull else []
    if line.place:
        right.append((f"no. {line.place}, {'checking' if line.verdict is None else line.verdict}  ", "muted"))
    elif width >= 70 and line.ended and line.stage is Stage.MERGED:
        right.append((f"{line.commit[:7]}  {age(line.ended):>3}  ", "muted"))
    elif width >= 70:
        right.append((f"{line.branch}  ", "muted"))
    added, removed = f"+{line.added}", f"−{line.removed}"
    room = 4 if width >= 70 else 0  # so that the columns before it line up
    extent: list[Span] = [(added.rjust(room), "good"), " ", (removed.ljust(room), "bad")]
    right += extent if line.added or line.removed else [(_STATES.get(line.stage, line.stage), "muted")]
    return Row([sign, name, line.title], right, key=line.key, task=line.key)
