"""What is offered as tasks, and the lines that todo.txt should hold."""

from msgspec.structs import replace

from factory.integrations.jottings import inbox_file, sift
from factory.integrations.todo import Offer, lines_of, offers_in, read_lines, read_text, todo_file
from factory.model.run import RunState
from factory.record.reader import Reader
from factory.views.outcome import outcome

SETTLED = "todo.settled"  # facts: the offers that were accepted or dismissed, until their lines have left the file
STORED = "offer"  # facts: the offers that live in the record, by id
GROUPS = "inbox.group"  # facts: the headings of inbox.md that have had tasks under them


def offers(record: Reader) -> list[Offer]:
    """The proposed tasks: what was jotted in .factory/inbox.md, and the lines added to .factory/todo.txt, redacted."""
    return [*stored_offers(record), *_written_offers(record)]


def has_jottings(record: Reader) -> bool:
    """Whether inbox.md holds tasks that are not yet stored."""
    return bool(sift(read_text(inbox_file(record.project)), record.facts(GROUPS, bool)).offers)


def stored_offers(record: Reader) -> list[Offer]:
    return sorted(record.facts(STORED, Offer).values(), key=lambda offer: offer.number)


def _written_offers(record: Reader) -> list[Offer]:
    settled = record.facts(SETTLED, bool)
    found = [offer for offer in offers_in(read_lines(todo_file(record.project))) if offer.id not in settled]
    if not found:
        return []
    from factory.redaction.project import project_redactor

    redact = project_redactor(record.project).text
    return [replace(offer, text=redact(offer.text)) for offer in found]


def task_lines(record: Reader) -> list[str]:
    """Of every run that has not finished, and of the latest. A plan that waits for approval has no tasks yet."""
    query = """SELECT id FROM runs WHERE (state != ? OR number = (SELECT max(number) FROM runs))
        AND EXISTS (SELECT 1 FROM tasks WHERE run = runs.id) ORDER BY number"""
    return [line for (run,) in record.rows(query, RunState.FINISHED) for line in lines_of(outcome(record, run))]
