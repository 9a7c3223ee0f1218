import asyncio
from collections import defaultdict
from types import SimpleNamespace

from factory.engine import forge_pulls, forge_watch
from factory.model.task import Stage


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
