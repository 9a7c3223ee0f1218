"""The interface, on a real pseudo-terminal."""

import os
import shutil
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from statistics import median, quantiles

import psutil
from rig import Rig, rig

from factory.api.requests import Revise, StartRun
from factory.programs.install import require
from factory.scripted.model import Reply
from factory.views.log import log
from layouts import interface
from measures.common import FACTORY, Figures, idle, until
from measures.runs import run_plan, write_a_file

HOME_IS_UP = "Type a goal"


class Screen:
    def __init__(self, terminal: int) -> None:
        self._terminal, self._output, self._grew = terminal, bytearray(), threading.Condition()
        threading.Thread(target=self._read, daemon=True).start()

    def type(self, text: str) -> None:
        with self._grew:
            self._output.clear()
        os.write(self._terminal, text.encode())

    def await_text(self, text: str) -> None:
        with self._grew:
            assert self._grew.wait_for(lambda: text.encode() in self._output, 60), self._output[-2000:]

    def _read(self) -> None:
        with suppress(OSError):
            while data := os.read(self._terminal, 1 << 16):
                if b"\x1b[c" in data:  # as a real terminal does, or the program waits for the answer
                    os.write(self._terminal, b"\x1b[?62;22c")
                with self._grew:
                    self._output += data
                    self._grew.notify_all()


@contextmanager
def screen(made: Rig, argv: Sequence[str]) -> Iterator[Screen]:
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (50, 200))
    env = os.environ | {"TERM": "xterm-256color", "LANG": "C.UTF-8"}
    process = subprocess.Popen(argv, cwd=made.project.root, env=env, preexec_fn=lambda: os.login_tty(theirs))
    try:
        yield Screen(ours)
    finally:
        process.terminate()
        process.wait()
        os.close(theirs)
        os.close(ours)


def launch_time(made: Rig, times: int) -> float:
    """From nothing running, not even the multiplexer, to the goal box."""
    samples = []
    for _ in range(times + 1):
        began = time.perf_counter()
        with screen(made, [FACTORY]) as home:
            home.await_text(HOME_IS_UP)
            samples.append(time.perf_counter() - began)
            until(made.client.is_running)
        close(made)
    return median(samples[1:])


def close(made: Rig) -> None:
    interface.close(made.project)
    until(lambda: not any("panels" in p.info["cmdline"] for p in made.processes()))  # or one starts the engine again
    made.client.stop()
    for process in made.processes():
        if process.info["cmdline"][-1] == "daemon":  # the rig's own TUIOS
            process.terminate()
    until(lambda: not made.processes(), 15)


def start_and_idle() -> Figures:
    require("tmux")
    with rig(write_a_file) as made:

        def group(multiplexer: bool) -> list[psutil.Process]:
            return [p for p in made.processes() if p.name().startswith(("tuios", "tmux")) == multiplexer]

        run_plan(made, "- Write a file")
        with screen(made, [FACTORY]) as home:  # the same engine, which has the secret rules and the prices loaded
            home.await_text(HOME_IS_UP)
            ((after_a_run, _),) = idle(lambda: group(False))
        close(made)
        start = launch_time(made, 5)
        with screen(made, [FACTORY]) as home:
            home.await_text(HOME_IS_UP)
            (memory, cpu), (their_memory, their_cpu) = idle(lambda: group(False), lambda: group(True))
        close(made)
    multiplexer = "TUIOS" if shutil.which("tuios") else "tmux"
    theirs = {f"{multiplexer} memory": their_memory, f"{multiplexer} CPU": their_cpu}
    return {"start": start, "idle memory": memory, "idle CPU": cpu, "memory after a run": after_a_run} | theirs


def responsiveness() -> Figures:
    plan = "- Stream one\n- Stream two\n- Stream three\n"
    with rig(lambda _: Reply("A word. " * 20_000, pace=0.02)) as made:
        made.client.post("/runs", StartRun(plan=plan))
        until(lambda: len(made.model.requests) >= 3)
        made.client.post("/runs/R1/pause")
        with screen(made, [sys.executable, "-P", "-m", "panels", "overview", str(made.project.root)]) as home:
            home.await_text(HOME_IS_UP)
            time.sleep(2)
            events, keys = [], []
            for number in range(10):
                made.client.post("/runs/R1/plan", Revise(plan=(plan := f"{plan}- Mark{number}x\n")))
                home.await_text(f"Mark{number}x")
                events.append(time.time() - made.client.read(log, kind="plan", limit=1)[0].at)
                time.sleep(0.3)
            home.type("g")
            for letter in map(chr, range(0x410, 0x450)):
                time.sleep(0.12)
                began = time.perf_counter()
                home.type(letter)
                home.await_text(letter)
                keys.append(time.perf_counter() - began)
    return {"key to paint": 1000 * quantiles(keys, n=20)[-1], "event to panel": 1000 * median(events)}
