"""A record of 10,000 tasks in ten runs, with a million events."""

import time
from functools import partial

from rig import Rig, rig

from factory.model.event import Event
from factory.model.plan import Plan, PlannedTask
from factory.model.run import Run
from factory.model.settings import Role, Settings
from factory.model.task import Extent, Stage
from factory.model.usage import Usage
from factory.policy import planning
from factory.policy.schedule import advance
from factory.policy.state import Draft, State
from factory.record.reader import Reader
from factory.record.search_index import indexing
from factory.record.writer import Writer
from factory.views import costs, log, outcome, queue, search, story
from measures.common import FACTORY, Figures, command_time, milliseconds
from measures.runs import write_a_file
from measures.screens import launch_time

_RUNS, _TASKS, _EVENTS = 10, 1000, 100


def large_record() -> Figures:
    with rig(write_a_file) as made:
        _fill(made)
        made.client.read(_index)
        start = launch_time(made, 3)
        read = made.client.read
        pages = (
            partial(read, outcome.outcome),
            partial(read, outcome.runs),
            partial(read, outcome.inbox),
            partial(read, queue.queue),
            partial(read, story.story, "R5/T500"),
            partial(read, log.log),
            partial(read, log.log, "R2", kind="task"),
            partial(read, costs.costs, "task"),
            partial(read, costs.costs, "day"),
            partial(read, search.search, "module777"),
            partial(read, search.search, "parser"),
        )
        slowest = max(milliseconds(page) for page in pages)
        status = command_time([FACTORY, "status", "--json"], cwd=made.project.root)
    return {"slowest page": slowest, "start, large": start, "status, large": status}


def _index(record: Reader) -> None:
    with indexing(record) as index:
        index.catch_up(3600)


def _fill(made: Rig) -> None:
    record, counters = Writer(made.project, str), dict[str, int]()
    record.database.execute("PRAGMA synchronous = OFF")
    text = "Make the parser accept it. " * 8
    tasks = tuple(
        PlannedTask(id=f"T{n}", title=f"Fix module{n}", phase=f"P{n // 100}", description=text) for n in range(_TASKS)
    )
    for _ in range(_RUNS):
        draft = Draft(State(counters=counters), time.time())
        run = planning.start_run(
            draft, Run(goal="Fix", branch="main", settings=Settings()), Plan(goal="Fix", tasks=tasks)
        )
        for task in list(draft.tasks[run].values()):
            done = {"started": draft.now, "ended": draft.now, "attempts": 1, "role": Role(prompt=text), "handoff": text}
            draft.put(task, stage=Stage.MERGED, landed=("0" * 40,), extent=Extent(("a.py",), 9, 2), **done)
            draft.events += [Event(at=draft.now, kind="task.checked", run=run, task=task.id, text="pass")] * _EVENTS
            record.charge(run, task.id, "developer", Usage(provider="local", model="scripted", cost=0.1))
        advance(draft)
        record.store(draft, counters)
        counters = draft.counters
    record.database.close()
