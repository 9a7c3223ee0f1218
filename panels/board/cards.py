"""What the board reads, and how a task looks on it."""

from collections.abc import Mapping

from msgspec import Struct

from factory.errors import BadInput
from factory.integrations.jottings import inbox_file
from factory.integrations.todo import Offer, read_text
from factory.record.reader import Reader
from factory.views.costs import money
from factory.views.outcome import Outcome, TaskLine, outcome
from factory.views.todo import offers, stored_offers
from panels.kit.rows import Row, Span, width_of
from panels.kit.theme import mark, tone_of

OFFERED, NEEDS_YOU = "Offered", "Needs you"
COLUMNS = {  # each one's tone and states
    OFFERED: ("other", ()),
    "Waiting": ("muted", ("pending", "blocked")),
    "Working": ("accent", ("working",)),
    "Checking": ("other", ("checking", "merging")),
    NEEDS_YOU: ("warn", ("asking", "held", "failed")),
    "Done": ("good", ("merged", "dropped")),
}
_MOST_WRAPPED = 300  # cards. Wrapping thousands would slow every repaint
_COLUMN_OF = {state: name for name, (_, states) in COLUMNS.items() for state in states}


class Board(Struct, frozen=True):
    outcome: Outcome
    offers: list[Offer]
    trouble: str = ""  # with todo.txt or inbox.md


def read_board(record: Reader, run: str | None) -> Board:
    """Unless one is named, the run that is under way, or else the latest."""
    going = record.rows("SELECT id FROM runs WHERE state = 'running' ORDER BY number DESC LIMIT 1")
    found = outcome(record, run or (going[0][0] if going else None))
    offered = stored_offers(record)
    try:
        offered = offers(record)
        read_text(inbox_file(record.project))  # raises what is wrong with it
        return Board(found, offered)
    except (BadInput, OSError) as error:
        return Board(found, offered, str(error).replace(f"{record.project.root}/", ""))


def columns_of(board: Board, tasks: list[TaskLine], doing: Mapping[str, str], tall: bool) -> dict[str, list[Row]]:
    """A `tall` card has its whole title and a note. A card's value is its offer, or else its line of detail."""
    columns: dict[str, list[Row]] = {name: [] for name in COLUMNS}
    for offer in board.offers:
        columns[OFFERED].append(Row([("+ ", "other"), offer.text], key=offer.id, value=offer, wrap=tall, indent=2))
    asks = {decision.task: decision for decision in board.outcome.decisions}
    wrap = tall and len(tasks) <= _MOST_WRAPPED
    for task in tasks:
        key, decision = f"{board.outcome.run}/{task.id}", asks.get(task.id)
        state = "asking" if decision and decision.kind == "question" else task.state
        note = task.reason or (decision.text if decision else "") or doing.get(key, "")
        note = note or (f"+{task.added} −{task.removed}" if task.files else "")
        rows = columns[NEEDS_YOU if decision else _COLUMN_OF[state]]
        title = (task.title, "muted" if state == "dropped" else "")
        lead = [mark(state), (f" {task.id} ", "muted"), title]
        rows.append(Row(lead, key=key, task=key, value=(task, state, note), wrap=wrap, indent=2))
        if tall:
            rows.append(Row([(f"  {note or task.phase or task.role}", "muted")], key=key, task=key))
    return columns


def detail_row(card: Row, width: int) -> Row:
    if isinstance(card.value, Offer):
        return Row(
            [(f"From {card.value.source}  ", "other"), card.value.text, (f"  {card.value.details[:500]}", "muted")]
        )
    task, state, note = card.value
    left: list[Span] = [(f"{task.id} {task.title}", "bold"), (f"  {state}", tone_of(state)), f"  {note}"]
    facts = (task.phase, task.role, money(task.cost) if task.started else "")
    right: list[Span] = [(" · ".join(filter(None, facts)), "muted")]
    return Row(left, right if width_of([*left, *right]) < width else ())  # the reason matters more
