import asyncio
from collections import defaultdict
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

from factory.engine import forge_pulls, forge_watch
from factory.model.plan import PlannedTask
from factory.model.pull import TaskPull
from factory.model.task import Stage, Task
from factory.policy import pulls, work


async def test_only_looking_puts_off_the_next_look_and_publishing_does_not(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)

    async def keep_up(forge, key):
        clock.now += {"R1/T1": 12.0, "R1/T2": 0.5}[key]

    monkeypatch.setattr(forge_watch, "time", clock)
    monkeypatch.setattr(forge_pulls, "keep_up", keep_up)
    monkeypatch.setattr(forge_pulls, "task_now", lambda engine, key: SimpleNamespace(stage=Stage.HELD))
    watch = forge_watch.Watch(SimpleNamespace(engine=None, lagging=set(), pull_locks=defaultdict(asyncio.Lock)))
    watch.unfinished, watch._unpublished = lambda: ["R1/T1", "R1/T2"], lambda: ["R1/T1"]

    assert (await watch.go_round(look_at_all=True), clock.now) == (0.5, 12.5)


async def test_a_withheld_merge_is_offered_again_once_each_time_that_the_forges_rules_come_to_allow_it(monkeypatch):
    task = Task(run="R1", plan=PlannedTask(id="T1", title="One"), position=0, stage=Stage.OBSTRUCTED, commit="own")
    pull = TaskPull(branch="b", title="One", number=1, base="own", commit="own", shown=pulls.PASSED.digest)
    monkeypatch.setattr(forge_pulls, "look", AsyncMock(return_value=True))
    monkeypatch.setattr(forge_pulls, "task_now", lambda engine, key: task)
    monkeypatch.setattr(forge_pulls, "pull_of", lambda engine, key: pull)
    forge = SimpleNamespace(engine=Mock(), api=AsyncMock(), repo=None, offered_again=set())

    offers = []
    for withholds in (True, True, False, False, True, False):
        forge.api.withholds_merge.return_value = withholds
        await forge_pulls.keep_up(forge, task.key)
        offers.append(forge.engine.apply.call_count)

    assert offers == [0, 0, 1, 1, 1, 2]
    forge.engine.apply.assert_called_with(work.unblocked, task.key)
