"""The workers as rows: two lines each, and more where there is room."""

from collections.abc import Mapping

from factory.api.notices import Live
from factory.model.decision import Kind
from factory.model.run import RunState
from factory.model.task import Extent
from factory.views.costs import money
from panels.kit.footer import hint
from panels.kit.rows import BLANK, Row, Span, cell, first_that_fits, heading, paragraph
from panels.kit.text import age, count
from panels.kit.theme import mark, tone_of
from panels.workers.crew import Crew, Worker

_ROOMY, _FILES_NAMED = 70, 12
_DOING = {"pending": "waits for its turn", "checking": "being checked", "merging": "in the merge queue"}
_ASKS = {Kind.INTERRUPTED: "interrupted", Kind.MERGE: "needs your approval"}
_IDLE = {
    RunState.PLANNING: "The CEO is planning. Workers start once you approve the plan.",
    RunState.WAITING: "Nobody is working: something waits for you. Press i to decide.",
    RunState.PAUSED: "The run is paused. Press 1, then p, to resume it.",
}


def head_row(crew: Crew, width: int) -> Row:
    working = sum(worker.task.state == "working" and not worker.asked for worker in crew.busy)
    lead: list[Span] = [("Workers", "bold"), (f"  {working} working" if working else "", "accent")]
    if not crew.waiting:
        return Row(lead)
    task, more = crew.waiting[0], f" +{len(crew.waiting) - 1}" if len(crew.waiting) > 1 else ""
    choices = ([(f"next {task.id} {task.title}{more}", "muted")], [(f"next {task.id}{more}", "muted")])
    return Row(lead, first_that_fits(width - 21, *choices))


def crew_rows(crew: Crew, live: Live, extents: Mapping[str, Extent], width: int, height: int) -> list[Row]:
    roomy = width >= _ROOMY and height >= 4 * len(crew.busy) - 1
    rows: list[Row] = []
    for worker in crew.busy:
        rows += [*_card(worker, crew, live, extents.get(worker.key, worker.extent), roomy), *[BLANK] * roomy]
    if not crew.busy:
        why = next((_IDLE[state] for state in crew.runs.values() if state in _IDLE), "")
        start = "Nobody is working. Press g to type a goal; each task then gets a worker, shown beside this list."
        rows += [*paragraph(why or ("Workers are starting." if crew.waiting else start), "muted"), BLANK]
    if crew.finished:
        rows.append(heading("Finished", "Enter reopens one"))
        rows += [_title(worker, crew, live) for worker in crew.finished]
    return rows


def _title(worker: Worker, crew: Crew, live: Live) -> Row:
    task, key = worker.task, worker.key
    interrupted = worker.asked and worker.asked.kind is Kind.INTERRUPTED
    sign = mark("asking" if worker.is_asking else "paused" if interrupted else task.state)
    name = key if len(crew.runs) > 1 else task.id
    slot = f"slot {live.slots.index(key) + 1}" if key in live.slots else ""
    took = age(task.started, task.ended if task.state in ("merged", "dropped") else None) if task.started else ""
    left: list[Span] = [sign, (f" {name} ", "muted"), (task.title, "bold" if task.state == "working" else "")]
    right: list[Span] = [(slot, "other", f"watch_worker:{key}"), (f" {took:>3} {money(task.cost):>7}", "muted")]
    return Row(left, right, key=key, task=key)


def _card(worker: Worker, crew: Crew, live: Live, extent: Extent, roomy: bool) -> list[Row]:
    task, key = worker.task, worker.key
    size: list[Span] = []
    if extent.files:
        does = f"show_diff:{key}"
        size = [(count(len(extent.files), "file"), "muted", does), (f" +{extent.added}", "good", does)]
        size.append((f" −{extent.removed}", "bad", does))
    queued: Span = (f"{worker.queued} queued · " if worker.queued else "", "other", f"talk:{key}")
    rows = [_title(worker, crew, live), Row(["  ", queued, *_doing(worker, live)], size, key=key, task=key)]
    if roomy:
        who = f"{task.role} on {task.model}" if task.model else task.role
        files = ", ".join(extent.files[:_FILES_NAMED])
        rows.append(Row(["  ", (cell(who, 30), "muted"), " ", (files, "muted")], key=key, task=key))
    return rows


def _doing(worker: Worker, live: Live) -> list[Span]:
    task, asked = worker.task, worker.asked
    if asked and worker.is_asking:
        return [(f"asks: {asked.text[:300]}", "warn", f"decide:{asked.id}")]
    if asked and asked.kind is Kind.INTERRUPTED:
        return [("interrupted  ", "warn"), *hint("r", "continue", "carry_on")]
    if asked:
        said = _ASKS.get(asked.kind) or task.reason or asked.text
        return [(said[:300], tone_of(task.state), f"decide:{asked.id}")]
    said = task.reason or live.doing.get(worker.key) or _DOING.get(task.state, task.state)
    return [(said[:300], tone_of(task.state))]
