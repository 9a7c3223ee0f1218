"""Times search, the digest and the auditor on a record of 10,000 tasks and a million events."""

import math
import random
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path

import msgspec

from factory.api.client import Client
from factory.model.plan import PlannedTask
from factory.model.run import Run
from factory.model.settings import Settings
from factory.model.task import Stage, Task
from factory.paths import Project
from factory.record.schema import migrate
from factory.record.search_conversations import bring_up_to_date
from factory.views.audit import flags
from factory.views.digest import digest_since
from factory.views.search import search

RUNS, TASKS_A_RUN, EVENTS = 100, 100, 1_000_000
# Two in ten hold somebody's words, and so are indexed.
KINDS = ("worker.said", "message.queued", "task.merged", "task.returned", *["task.checked"] * 6)
WORDS = ["the", "test", "refund", *(f"word{number}x" for number in range(20_000))]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
SEARCHES = ("word9000x", "the", "the test refund", "refun", "wor", "how does the refund test work", "absent")


def fill(project: Project) -> None:
    def words(count: int) -> str:
        return " ".join(random.choices(WORDS, cum_weights=WEIGHTS, k=count))

    random.seed(1)
    project.folder.mkdir()
    database, now = sqlite3.connect(project.database), time.time()
    migrate(database, project.database)
    for number in range(1, RUNS + 1):
        run = Run(id=f"R{number}", goal=words(10), branch="main", settings=Settings())
        database.execute("INSERT INTO runs VALUES (?, ?, 'finished', NULL, ?)", (number, run.id, _json(run)))
        for at in range(TASKS_A_RUN):
            plan = PlannedTask(id=f"T{at}", title=words(5), description=words(60))
            task = Task(run=run.id, plan=plan, position=at, stage=Stage.MERGED, handoff=words(60), landed=("0" * 40,))
            database.execute("INSERT INTO tasks VALUES (?, ?, ?, 'merged', 1, ?)", (run.id, task.id, at, _json(task)))
    rows = (
        (
            now - EVENTS + n,
            KINDS[n % 10],
            f"R{n * RUNS // EVENTS + 1}",
            f"T{n // 100 % 100}",
            words(20 if n % 10 < 2 else 1),
        )
        for n in range(EVENTS)
    )
    database.executemany("INSERT INTO events (at, kind, run, task, text) VALUES (?, ?, ?, ?, ?)", rows)
    database.commit()


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def measure(name: str, work: Callable[[], object], times: int = 5) -> None:
    taken = []
    for _ in range(times):
        began, used = time.perf_counter(), time.process_time()
        work()
        taken.append((time.perf_counter() - began, time.process_time() - used))
    wall, cpu = (statistics.median(column) * 1000 for column in zip(*taken, strict=True))
    print(f"{name:<45} {wall:8.0f} ms {cpu:8.0f} ms of CPU", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        fill(project := Project(Path(folder)))
        client = Client(project)
        measure("index it all", partial(client.read, bring_up_to_date, str, math.inf), 1)
        for text in SEARCHES:
            measure(f"search {text!r}", partial(client.read, search, text))
        measure("search 'the test' in R1", partial(client.read, search, "the test", run="R1"))
        measure("digest of a day", partial(client.read, digest_since, time.time() - 86400))
        measure("the auditor, without git", partial(client.read, flags))


if __name__ == "__main__":
    main()
