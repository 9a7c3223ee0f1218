"""The end of a run's report: the problems met, the decisions with their answers, and the hand-off notes."""

from factory.model.decision import Decision
from factory.record.reader import Reader
from factory.reports.digest import name_of, told
from factory.reports.markdown import fenced, inline, when
from factory.views.digest import PROBLEMS

_MOST, _LONGEST = 1000, 2000


def notes(record: Reader, run: str) -> str:
    kinds = (*PROBLEMS, "task.held", "task.dropped")
    where = f"run = ? AND +kind IN ({', '.join('?' * len(kinds))}) ORDER BY id DESC LIMIT {_MOST}"
    problems = [f"- {when(one.at)} {inline(told(one).text[:_LONGEST])}" for one in record.events(where, run, *kinds)]
    answered = record.bodies(Decision, "SELECT body FROM decisions WHERE run = ? AND NOT open ORDER BY number", run)
    left = record.events(f"run = ? AND +kind = 'note.left' ORDER BY id LIMIT {_MOST}", run)
    sections = {
        "Problems met": problems[::-1],
        "Decisions and answers": [line for decision in answered for line in _answered(decision)],
        "Notes": [f"- {name_of(event)}: {inline(event.text[:_LONGEST])}" for event in left],
        "Hand-off notes": [
            f"### {task.id}: {inline(task.plan.title)}\n\n{fenced(_shortened(task.handoff, task.id))}\n"
            for task in record.tasks(run)
            if task.handoff
        ],
    }
    return "".join(f"\n## {title}\n\n" + "\n".join(lines).rstrip() + "\n" for title, lines in sections.items() if lines)


def _answered(decision: Decision) -> tuple[str, str]:
    note = f" ({decision.note})" if decision.note else ""
    return (
        f"- {decision.id} ({decision.kind}, {name_of(decision)}): {inline(decision.text[:_LONGEST])}",
        f"  - Answer: {inline(f'{decision.answer}{note}'[:_LONGEST])}",
    )


def _shortened(note: str, task: str) -> str:
    return note if len(note) <= _LONGEST else f"{note[:_LONGEST]}… The whole is in tasks/{task}/handoff.md."
