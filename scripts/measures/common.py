"""Timing and counting, done the same way for us and for the peers."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import psutil

Figures = dict[str, float]
FACTORY = str(Path(sys.executable).with_name("factory"))
_SETTLE_SECONDS, _IDLE_SECONDS = 10, 20


def milliseconds(action: Callable[[], object], times: int = 7) -> float:
    """The median."""
    samples = []
    for _ in range(times):
        began = time.perf_counter()
        action()
        samples.append(time.perf_counter() - began)
    return 1000 * median(samples)


def command_time(argv: Sequence[str | Path], times: int = 7, **options: Any) -> float:
    return milliseconds(lambda: subprocess.run(argv, check=True, capture_output=True, **options), times)


def until(holds: Callable[[], object], seconds: float = 240, step: float = 0.02) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(step)


def idle(*groups: Callable[[], Iterable[psutil.Process]]) -> list[tuple[float, float]]:
    """For each group of processes, its memory (PSS in MiB) and its share of a core in percent."""

    def cpu(group: Iterable[psutil.Process]) -> float:
        return sum(sum(process.cpu_times()[:4]) for process in group)

    time.sleep(_SETTLE_SECONDS)
    before = [cpu(group()) for group in groups]
    time.sleep(_IDLE_SECONDS)
    return [
        (sum(p.memory_full_info().pss for p in group()) / 2**20, 100 * (cpu(group()) - used) / _IDLE_SECONDS)
        for group, used in zip(groups, before, strict=True)
    ]
