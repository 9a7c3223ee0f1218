"""What todo.txt offers as tasks, and the lines that it should hold."""

from msgspec.structs import replace

from factory.integrations.todo import Offer, lines_of, offers_in, read_lines, todo_file
from factory.model.run import RunState
from factory.record.reader import Reader
from factory.views.outcome import outcome

SETTLED = "todo.settled"  # facts: the offers that were accepted or dismissed, until their lines have left the file


def offers(record: Reader) -> list[Offer]:
    """The lines that the person has added to .factory/todo.txt, redacted."""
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
