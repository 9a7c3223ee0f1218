"""The words of an alert: what happened, and what is needed. Events that came close together make one alert."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from factory.integrations.alerts import Alert
from factory.model.decision import Kind
from factory.model.event import Event
from factory.model.run import RunState
from factory.record.reader import Reader
from factory.reports.digest import as_lines, name_of
from factory.reports.words import shortened
from factory.views.costs import money
from factory.views.digest import digest
from factory.views.outcome import outcome

# Each problem that is no decision, and what is needed. A task that fails or is held is a decision.
PROBLEMS = {
    "task.blocked": "It goes on by itself once that is mended.",
    "task.unopened": "See why with: factory log",
    "issue.left_open": "Close the issue by hand.",
    "callback.failed": "Its caller can still ask the API for the outcome.",
    "x1.failed": "No model beyond this machine is used until it passes. Run it again with: factory doctor",
    "record.restored": "The inbox says what was recovered.",
    "routine.failed": "Mend that. It tries again at its next time, or with: factory routine run-now NAME",
}
KINDS = frozenset({"decision.opened", "budget.passed", "run.finished", "digest.due", *PROBLEMS})
_LISTED = 10
_DIGESTED = 4  # lines of each part of a digest
_ORDER = ("decision", "problem", "budget", "finished", "digest")


class _Item(NamedTuple):
    sort: str  # one of _ORDER
    headline: str
    text: str


def news(record: Reader, after: int, until: int, redact: Callable[[str], str]) -> Alert | None:
    """Of the events between two ids, those that still matter."""

    def line(text: str, most: int = 300) -> str:
        return shortened(redact(text), most)  # redacted first, since half a secret would not be recognised

    kinds = ", ".join("?" * len(KINDS))
    events = record.events(f"id > ? AND id <= ? AND +kind IN ({kinds}) ORDER BY id", after, until, *KINDS)
    items = list(dict.fromkeys(item for event in events for item in _items(record, event, line)))
    if not items:
        return None
    items.sort(key=lambda item: _ORDER.index(item.sort))
    texts = [item.text for item in items[:_LISTED]]
    if len(items) > _LISTED:
        texts.append(f"And {len(items) - _LISTED} more. See: factory inbox, factory log")
    sorts = {item.sort for item in items}
    return Alert(
        f"{record.project.name}: {_title(items)}",
        "\n\n".join(texts),
        "failure" if "problem" in sorts else "success" if sorts <= {"finished", "digest"} else "warning",
    )


def _title(items: list[_Item]) -> str:
    several = {"decision": "decisions need you", "problem": "problems", "budget": "budgets passed", "digest": "digests"}
    parts = []
    for sort in _ORDER:
        if own := [item for item in items if item.sort == sort]:
            parts.append(own[0].headline if len(own) == 1 else f"{len(own)} {several.get(sort, 'runs finished')}")
    return ", ".join(parts)


def _items(record: Reader, event: Event, line: Callable[..., str]) -> Iterator[_Item]:
    about = name_of(event)
    lead = f"{about}: " if about else ""
    if event.kind == "decision.opened":
        decision = record.decision(event.text.partition(" ")[0])
        if decision.answer is None:
            options = [line(option, 60) for option in decision.options[:_LISTED]]
            choices = " | ".join(options + ['"your own words"'] * (decision.kind is Kind.QUESTION))
            text = f"Decision {decision.id} ({decision.kind}) in {lead}{line(decision.text)}"
            needed = f"Answer in the inbox, or with: factory answer {decision.id} {choices}"
            yield _Item("decision", "a decision needs you", f"{text}\n{needed}")
    elif event.kind == "budget.passed":
        needed = "Nothing is needed. To hold the work: factory pause"
        yield _Item("budget", "a budget was passed", f"Budget passed. {lead}{line(event.text)}\n{needed}")
    elif event.kind == "run.finished":
        if _is_news(record, event) and (result := outcome(record, event.run)).state is RunState.FINISHED:
            merged = sum(task.state == "merged" for task in result.tasks)
            dropped = f", {len(result.tasks) - merged} dropped" * (merged < len(result.tasks))
            spent = money(result.cost, result.unpriced)
            text = f"{about} finished: {line(result.goal)}\n{merged} of {len(result.tasks)} merged{dropped}. "
            yield _Item("finished", f"{about} finished", f"{text}Cost: {spent}. Nothing is needed.")
    elif event.kind == "digest.due":
        found = digest(record, event.text.removeprefix("since "))
        yield _Item("digest", "digest", "\n".join(line(text, 140) for text in as_lines(found, _DIGESTED)))
    elif event.kind == "task.blocked":
        if obstacle := record.task(about).obstacle:
            yield _Item("problem", "a task is blocked", f"{about} is blocked: {line(obstacle)}\n{PROBLEMS[event.kind]}")
    else:
        yield _Item("problem", "a problem", f"Problem. {lead}{line(event.text)}\n{PROBLEMS[event.kind]}")


def _is_news(record: Reader, finished: Event) -> bool:
    """A run finishes again after each talk with one of its tasks, which matters only if more has ended."""
    where = "run = ? AND id < ? AND +kind IN ('run.finished', 'task.merged', 'task.dropped') ORDER BY id DESC LIMIT 1"
    return not any(event.kind == "run.finished" for event in record.events(where, finished.run, finished.id))
