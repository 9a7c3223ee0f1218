"""What the decision model was asked, and what its choices of model saved."""

from msgspec import Struct

from factory.model.question import Asked
from factory.policy.questions import ASKED, CHEAPER
from factory.record.reader import Reader
from factory.views.costs import money

_FACTS = "FROM facts WHERE kind = ? AND key >= ? AND key < ?"
# A task's facts are keyed R1/T2. Where the role's own model has no prices, the sum is NULL.
_SAVINGS = """
    SELECT key, provider || '/' || model, json_extract(body, '$.instead_of'),
        iif(sum(unpriced), NULL, round(sum(dollars), 8)),
        round(sum(input) * json_extract(body, '$.prices[0]') + sum(output) * json_extract(body, '$.prices[1]')
            + sum(cache_read) * json_extract(body, '$.prices[2]')
            + sum(cache_write) * json_extract(body, '$.prices[3]'), 8)
    FROM facts CROSS JOIN costs
        ON run = substr(key, 1, instr(key, '/') - 1) AND task = substr(key, instr(key, '/') + 1)
        AND role = json_extract(body, '$.role') AND provider = json_extract(body, '$.provider')
        AND model = json_extract(body, '$.model')
    WHERE kind = ? AND key >= ? AND key < ? GROUP BY key ORDER BY key"""


class Saving(Struct, frozen=True):
    task: str  # as R1/T2
    model: str
    instead_of: str
    cost: float | None
    default_cost: float | None  # the same tokens at the prices of the role's own model


class Savings(Struct, frozen=True, kw_only=True):
    questions: int
    cost: float  # of the questions
    unpriced: int  # questions that `cost` leaves out
    tasks: list[Saving]
    saved: float  # by the tasks whose two prices are known
    net: float


def questions(record: Reader, run: str | None = None, limit: int = 200) -> list[Asked]:
    """The last `limit` questions to the decision model, oldest first, in one run or in all."""
    query = f"SELECT body {_FACTS} ORDER BY json_extract(body, '$.at') DESC LIMIT ?"
    return record.bodies(Asked, query, ASKED, *_keys_of(record, run), max(0, min(limit, 2**31)))[::-1]


def savings(record: Reader, run: str | None = None) -> Savings:
    """What cheaper models saved against each role's own, less what the questions cost."""
    keys = _keys_of(record, run)
    cost = "json_extract(body, '$.cost')"
    ((count, priced, dollars),) = record.rows(f"SELECT count(*), count({cost}), total({cost}) {_FACTS}", ASKED, *keys)
    tasks = [Saving(*row) for row in record.rows(_SAVINGS, CHEAPER, *keys)]
    saved = sum(one.default_cost - one.cost for one in tasks if one.cost is not None and one.default_cost is not None)
    return Savings(
        questions=count,
        cost=round(dollars, 8),
        unpriced=count - priced,
        tasks=tasks,
        saved=round(saved, 8),
        net=round(saved - dollars, 8),
    )


def describe(found: Savings) -> list[str]:
    """In words, for the command and the Record page."""
    cost = money(None if found.unpriced == found.questions else found.cost, found.unpriced)
    lines = [f"{found.questions:,} question{'s' * (found.questions != 1)} cost {cost}"]
    known = [one for one in found.tasks if one.cost is not None and one.default_cost is not None]
    if known:
        tasks = f"{len(known):,} task{'s' * (len(known) != 1)}"
        lines.append(f"{tasks} on cheaper models {_gain(found.saved)} against the role's own")
        lines.append(f"In all it {_gain(found.net)}" + (", leaving out what is unpriced" if found.unpriced else ""))
    if unknown := len(found.tasks) - len(known):
        lines.append(f"The saving on {unknown:,} more is unknown, for want of a price")
    return lines


def _gain(dollars: float) -> str:
    return f"saved {money(dollars)}" if dollars >= 0 else f"lost {money(-dollars)}"


def _keys_of(record: Reader, run: str | None) -> tuple[str, str]:
    name = record.run(run).id if run else ""
    return (f"{name}/", f"{name}0") if name else ("", "~")
