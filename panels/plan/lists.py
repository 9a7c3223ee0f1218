"""Past runs and other projects, as rows."""

from pathlib import Path

from factory.views.costs import money
from factory.views.outcome import RunLine
from factory.views.projects import ProjectLine
from panels.kit.footer import hint, need_you
from panels.kit.rows import BLANK, Row, Span
from panels.kit.text import clock
from panels.kit.theme import mark, tone_of


def offer_row(key: str, label: str, does: str) -> Row:
    """Something to do next. Its `value` is the action, so that Enter does it too."""
    sign, text = hint(key, f" {label}", does)
    return Row([sign, (text[0], "", does)], key=does, value=does, wrap=True, indent=3)


def start_rows() -> list[Row]:
    return [
        Row([("There is no plan here yet.", "muted")]),
        BLANK,
        offer_row("g", "Type a goal for the CEO to plan", "new_goal"),
        offer_row("n", "Write or paste a plan of your own", "write_plan"),
        offer_row("T", "Take over the work in this folder", "take_over"),
        offer_row("N", "Start a new project somewhere else", "new_project"),
    ]


def run_rows(runs: list[RunLine]) -> list[Row]:
    rows: list[Row] = []
    for line in runs:
        title: list[Span] = [mark(line.state), (f" {line.run} ", "muted"), line.goal[:500]]
        facts: list[Span] = ["  ", (line.state, tone_of(line.state)), (f" · {line.done}/{line.tasks}", "muted")]
        rows += [
            Row(title, [(money(line.cost), "muted")], key=line.run, value=line),
            Row(facts, [(clock(line.created), "muted")], key=line.run, value=line),
        ]
    return rows


def project_rows(projects: list[ProjectLine], here: Path) -> list[Row]:
    rows: list[Row] = []
    for line in projects:
        root = Path(line.root)
        place = f"~/{root.relative_to(Path.home())}" if root.is_relative_to(Path.home()) else line.root
        sign = mark("failed" if line.problem else "waiting" if line.waiting else line.state or "")
        title: list[Span] = [sign, (f" {line.name}", "bold"), ("  you are here" * (root == here), "accent")]
        state = (need_you(line.waiting), "bold warn") if line.waiting else (line.state or "", "muted")
        said = (line.problem, "bad") if line.problem else (line.goal[:500] or "No run yet", "")
        rows += [
            Row(title, [state], key=line.root, value=line),
            Row(["  ", said], key=line.root, value=line),
            Row(["  ", (place, "muted")], key=line.root, value=line),
            BLANK,
        ]
    return [*rows, offer_row("N", "Start a new project", "new_project"), offer_row("O", "Open a folder", "open_folder")]
