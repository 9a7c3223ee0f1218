"""Why nothing new starts."""

from collections.abc import Sequence

from factory.model.decision import Decision, Kind
from factory.model.run import Run
from factory.record.reader import Reader
from factory.settings.brakes import stops


def brakes(record: Reader) -> list[str]:
    """Each brake that is on, for the project and its latest run."""
    return brakes_on(record, record.latest_run(), record.open_decisions())


def brakes_on(record: Reader, run: Run | None, decisions: Sequence[Decision]) -> list[str]:
    """Each in words that can follow "because"."""
    capped = [decision.text.partition(". ")[0] for decision in decisions if decision.kind is Kind.BUDGET]
    reasons = [*stops(record.project), *(text[0].lower() + text[1:] for text in capped[:1])]
    if run and run.ended is None and (run.paused or run.stopped):
        reasons.append(f"{run.id} is {'stopped' if run.stopped else 'paused'} until `factory resume`")
    return reasons
