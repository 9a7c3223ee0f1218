"""`.factory/status.md`: where the project stands."""

from contextlib import suppress

from factory.model.run import RunState
from factory.paths import write_atomically
from factory.record.reader import Reader
from factory.reports.digest import name_of
from factory.reports.markdown import inline
from factory.views.costs import costs, money, total
from factory.views.outcome import Outcome, TaskLine, inbox, outcome, runs

_RUNS, _LISTED = 20, 50
_PLACES = {
    "Under way": ("working", "checking", "merging"),
    "Stopped": ("held", "failed"),
    "Waiting": ("pending", "blocked"),
    "Done": ("merged", "dropped"),
}


def write_status(record: Reader) -> None:
    path, text = record.project.folder / "status.md", status(record)
    with suppress(OSError):
        if not path.is_symlink() and path.read_bytes() == text.encode():
            return
    if record.project.database.exists():  # a project that was deleted must stay so
        write_atomically(path, text)


def status(record: Reader) -> str:
    recent, spent = runs(record, _RUNS), total(costs(record, "run"))
    lines = [f"# {inline(record.project.name)}", "", f"Spent in all: {money(spent.dollars, spent.unpriced)}."]
    if waiting := inbox(record):
        lines += ["", "## Decisions needed", ""]
        lines += [f"- {one.id} ({name_of(one) or 'project'}): {inline(one.text[:500])}" for one in waiting[:_LISTED]]
    earlier = [line for line in recent[1:] if line.state is RunState.FINISHED]
    for line in recent:
        if line not in earlier:
            lines += _run(outcome(record, line.run))
    if earlier:
        lines += ["", "## Earlier runs", ""]
        lines += [
            f"- [{one.run}](runs/{one.run}/report.md) {inline(one.goal[:200])}: {money(one.cost)}" for one in earlier
        ]
    return "\n".join(lines) + "\n"


def _run(found: Outcome) -> list[str]:
    merged = sum(task.state == "merged" for task in found.tasks)
    facts = f"{merged} of {len(found.tasks)} merged, {money(found.cost, found.unpriced)}"
    lines = ["", f"## {found.run} {found.state}: {inline(found.goal[:200])}", ""]
    lines.append(f"{facts}. [Full report](runs/{found.run}/report.md).")
    for title, states in _PLACES.items():
        if tasks := [task for task in found.tasks if task.state in states]:
            lines += ["", f"### {title}", "", *map(_task, tasks[:_LISTED])]
            lines += [f"- and {len(tasks) - _LISTED:,} more"] * (len(tasks) > _LISTED)
    return lines


def _task(task: TaskLine) -> str:
    detail = task.reason or (task.commit or "")[:7]
    return f"- {task.id} {inline(task.title)}: {task.state}" + (f" ({inline(detail[:500])})" if detail else "")
