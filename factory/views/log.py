"""The audit log, a page at a time."""

from factory.model.event import Event
from factory.record.reader import Reader

MOST = 10_000


def log(
    record: Reader,
    run: str | None = None,
    task: str | None = None,
    kind: str | None = None,
    before: int | None = None,
    limit: int = 200,
) -> list[Event]:
    """The last `limit` events before the id `before`, oldest first. `kind` may be a subject alone, such as "task"."""
    filters: dict[str, tuple[object, ...]] = {}
    if task:
        found = record.task(task, run)
        filters["run = ? AND task = ?"] = (found.run, found.id)
    elif run:
        filters["run = ?"] = (record.run(run).id,)
    if kind:
        filters["kind = ?" if "." in kind else "substr(kind, 1, instr(kind, '.') - 1) = ?"] = (kind,)
    if before is not None:
        filters["id < ?"] = (before,)
    values = [value for group in filters.values() for value in group]
    return record.events(f"{' AND '.join(filters) or 1} ORDER BY id DESC LIMIT ?", *values, max(0, min(limit, MOST)))[
        ::-1
    ]
