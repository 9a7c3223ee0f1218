"""Every command, route and panel that reads, and some that write, on a small record and on large ones."""

import asyncio
import gc
import importlib
import math
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from statistics import median
from typing import Any

from rig import Rig, rig

from factory.api.connection import request
from factory.api.requests import StartRun
from factory.api.server import all_routes
from factory.model.event import Event
from factory.model.plan import Plan, PlannedTask
from factory.model.run import Run
from factory.model.settings import Role, Settings
from factory.model.task import Extent, Stage
from factory.model.usage import Usage
from factory.policy import planning
from factory.policy.schedule import advance
from factory.policy.state import Draft, State
from factory.record.search_conversations import bring_up_to_date
from factory.record.writer import Writer
from factory.settings.brakes import set_stop
from factory.views.search import search
from measures.common import FACTORY, Figures, command_time, milliseconds
from measures.runs import write_a_file
from measures.screens import launch_time
from panels.kit.names import PAGE_OF

# Of a task's hundred events, a fifth hold somebody's words, and so are indexed.
_KINDS = ("worker.said", "message.queued", "task.merged", "task.finished", *["task.checked"] * 6) * 10
_WORDS = ["the", "test", "refund", *(f"word{number}x" for number in range(20_000))]
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))
_SEARCHES = ("word9000x", "the", "the test refund", "wor", "how does the refund test work", "absent")
_COMMANDS = (
    *("status", "status --json", "runs", "plan", "inbox", "show T5", "log", "log --all", "costs", "costs --csv"),
    *("search refund", "digest", "audit", "team", "notes", "answers", "questions", "todo", "brake", "projects"),
)
_QUERIES = {"/search": "?text=refund", "/messages": "?to=ceo"}


def large_record() -> Figures:
    """Ten runs of 1,000 tasks."""
    with _record(10, 1000) as made:
        start = launch_time(made, 3)
        figures = _time_all(made)
    slowest = max(value for name, value in figures.items() if name.startswith(("panel", "search")))
    return {"slowest page": slowest, "start, large": start} | figures


def small_record() -> Figures:
    with _record(1, 10) as made:
        return _time_all(made)


def one_large_run() -> Figures:
    with _record(1, 10_000) as made:
        return _time_all(made)


def _time_all(made: Rig) -> Figures:
    figures = {f"search {text}": milliseconds(partial(made.client.read, search, text)) for text in _SEARCHES}
    for words in _COMMANDS:
        figures[f"factory {words}"] = command_time([FACTORY, *words.split()], 3, cwd=made.project.root)
    for name in PAGE_OF:
        figures[f"panel {name}"] = asyncio.run(_page_time(made, name))
    for route in all_routes():
        if route.method == "GET" and not route.local and "{name}" not in route.path and "change" not in route.path:
            path = route.path.format(run="R1", task="T5") + _QUERIES.get(route.path, "")
            figures[f"GET {route.path}"] = milliseconds(partial(_get, made, path))
    return figures | _time_writes(made)


def _get(made: Rig, path: str) -> None:
    with request(made.project, "GET", path) as response:
        response.read()


def _time_writes(made: Rig) -> Figures:
    """On a new plan as long as the last, under a brake so that no worker starts."""
    set_stop(made.project, True, everywhere=False)
    ((tasks,),) = made.client.read(lambda record: record.rows("SELECT count(*) FROM tasks WHERE run = 'R1'"))
    plan = "\n".join(f"- Write file {n}" for n in range(tasks))
    posts = {
        "": StartRun(plan=plan),
        "/latest/pause": None,
        "/latest/resume": None,
        "/latest/tasks/T5/priority": {"priority": 2},
        "/latest/tasks/T6/drop": None,
        "/latest/plan": {"plan": f"{plan} again"},
        "/latest/abandon": None,
    }
    return {
        f"POST /runs{path}": milliseconds(partial(made.client.post, f"/runs{path}", body), 1)
        for path, body in posts.items()
    }


async def _page_time(made: Rig, name: str) -> float:
    """To read the record afresh and lay out the page."""
    app: Any = importlib.import_module(f"panels.{name}.panel").App(made.project)
    samples = []
    gc.freeze()  # as a panel's own process does
    async with app.run_test(size=(200, 50)) as pilot:
        for _ in range(5):
            await pilot.pause(0.2)
            samples.append(milliseconds(lambda: app.show(made.client.read(app.read)), 1))
    return median(samples)


@contextmanager
def _record(runs: int, tasks: int) -> Iterator[Rig]:
    random.seed(1)
    with rig(write_a_file) as made:
        record, counters = Writer(made.project, str), dict[str, int]()
        record.database.execute("PRAGMA synchronous = OFF")
        for _ in range(runs):
            record.store(draft := _finished_run(record, counters, tasks), counters)
            counters = draft.counters
        record.database.close()
        made.client.read(bring_up_to_date, str, math.inf)
        made.client.post("/runs/latest/wait")  # the engine writes the run's files
        made.client.stop()
        yield made


def _finished_run(record: Writer, counters: dict[str, int], size: int) -> Draft:
    def words(count: int) -> str:
        return " ".join(random.choices(_WORDS, cum_weights=_WEIGHTS, k=count))

    tasks = (PlannedTask(id=f"T{n}", title=words(5), phase=f"P{n // 100}", description=words(60)) for n in range(size))
    draft, plan = Draft(State(counters=counters), time.time()), Plan(goal="Fix", tasks=tuple(tasks))
    run = planning.start_run(draft, Run(goal="Fix", branch="main", settings=Settings()), plan)
    done = {"started": draft.now, "ended": draft.now, "attempts": 1, "role": Role(prompt=words(40))}
    for task in list(draft.tasks[run].values()):
        draft.put(task, stage=Stage.MERGED, extent=Extent(("a.py",), 9, 2), handoff=words(60), **done)
        for number, kind in enumerate(_KINDS):
            text = words(20 if number % 10 < 2 else 1)
            draft.events.append(Event(at=draft.now, kind=kind, run=run, task=task.id, text=text))
        record.charge(run, task.id, "developer", Usage(provider="local", model="scripted", cost=0.1))
    advance(draft)
    return draft
