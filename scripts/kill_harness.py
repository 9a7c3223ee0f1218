"""Kills the factory's processes at random while it works, and then checks that nothing was lost or done twice.

Each round takes one goal to its end. The seed fixes whom to kill and when; what that interrupts depends on the machine.
"""

import os
import random
import shlex
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click
import psutil
from rig import Rig, rig, task_of

from factory.api.connection import EngineAway
from factory.api.requests import Answer, StartRun
from factory.errors import Conflict, FactoryError
from factory.programs.install import require
from factory.record.presence import engine_pid
from factory.scripted.model import Call, Reply, Request
from factory.settings.project import change_settings
from factory.views.log import log
from factory.views.outcome import Outcome, outcome
from layouts import interface

TASKS = [f"T{number}" for number in range(1, 9)]
FAILS_ONCE, FAILS_ALWAYS = ("T2", "T6"), "T8"
# Every git command from a worker's last word to the removal of its branch.
MERGE_STEPS = (
    "add",
    "write-tree",
    "commit-tree",
    "update-ref",
    "for-each-ref",
    "merge-tree",
    "reset",
    "merge",
    "worktree",
)
ROUND_SECONDS = 1200

# Stands before the real git on PATH, and kills the engine that calls it at the step named in a file.
GIT_WRAPPER = """#!/bin/sh
strike() {{
    for word; do
        [ -e {armed}/"$when-$word" ] && mv {armed}/"$when-$word" {armed}/struck && kill -9 $PPID
    done 2>/dev/null
}}
[ "$PPID" -eq "$(cat {lock})" ] 2>/dev/null || exec {git} "$@"
when=before; strike "$@"
[ -e {armed}/struck ] && ! kill -0 $PPID 2>/dev/null && exit 1
{git} "$@"; code=$?
when=after; strike "$@"
exit $code
"""


def model(request: Request) -> Reply:
    """Goes only by the conversation so far, so it gives the same work however often it is cut short."""
    time.sleep(0.2)
    if (task := task_of(request)) is None:
        after = {"T4": ["T1"], "T5": ["T2", "T4"], "T7": ["T6"]}
        tasks = [
            {
                "id": name,
                "title": f"Write {name}",
                "phase": "All",
                "description": "Write it.",
                "after": after.get(name, []),
            }
            | {"files": [f"{name}.txt"], "criteria": ["It is written"]}
            for name in TASKS
        ]
        return Reply(calls=[Call("propose_plan", {"goal": "Write the files", "tasks": tasks})])
    if request.messages[-1].role == "tool" and "Successfully" in request.messages[-1].text:
        return Reply(f"{task} is done.")
    returned = any("did not pass" in message.text for message in request.messages)
    broken = task == FAILS_ALWAYS or (task in FAILS_ONCE and not returned)
    return Reply(calls=[Call("write", {"path": f"{task}.txt", "content": "broken\n" if broken else f"{task}\n"})])


class Round:
    def __init__(self, made: Rig, dice: random.Random, kills: Counter[str], most: int) -> None:
        self.rig, self.project, self.dice, self.kills, self.most = made, made.project, dice, kills, most
        self.armed, self.passed = made.home / "armed", made.home / "passed"
        self.faults: list[str] = []
        self.over = threading.Event()

    def play(self) -> list[str]:
        self._prepare()
        self.rig.client.post("/runs", StartRun(goal="Write the files", approve=True))
        killer = threading.Thread(target=self._keep_killing)
        killer.start()
        try:
            result = self._see_it_through()
        finally:
            self.over.set()
            killer.join()
            interface.close(self.project)
        self._judge(result)
        self.rig.client.stop()
        if _wait(lambda: not self.rig.processes(), 20) is False:
            self.faults.append(f"orphans: {[process.info['cmdline'] for process in self.rig.processes()]}")
        return self.faults

    def _prepare(self) -> None:
        for folder in (self.armed, self.passed, self.rig.home / "bin"):
            folder.mkdir()
        places = {"armed": self.armed, "git": require("git"), "lock": self.project.folder / "engine.lock"}
        wrapper = self.rig.home / "bin" / "git"
        wrapper.write_text(GIT_WRAPPER.format_map({name: shlex.quote(str(path)) for name, path in places.items()}))
        wrapper.chmod(0o755)
        os.environ["PATH"] = f"{wrapper.parent}:{os.environ['PATH']}"
        check = f"! grep -s broken *.txt && touch {shlex.quote(str(self.passed))}/$(git rev-parse HEAD:)"
        change_settings(self.project, {"project.check": check, "project.allow_paths": [str(self.passed)]})

    def _see_it_through(self) -> Outcome:
        """All that a person would do: run `factory wait`, and answer what it asks."""
        deadline = time.monotonic() + ROUND_SECONDS
        while time.monotonic() < deadline:
            with suppress(EngineAway, Conflict):
                result = self.rig.client.post("/runs/R1/wait", None, Outcome)
                if result.state == "finished":
                    return result
                for decision in result.decisions:
                    expected = (decision.kind, decision.task) == ("failed", FAILS_ALWAYS)
                    # Killing one worker or the CEO twice in a turn is meant to end in a decision.
                    if not expected and decision.kind not in ("stalled", "unplanned"):
                        self.faults.append(f"an unexpected decision: {decision.text}")
                    choice = "retry" if decision.kind in ("stalled", "unplanned") else "drop"
                    self.rig.client.post(f"/decisions/{decision.id}", Answer(choice=choice))
        raise FactoryError(f"The round did not end: {self.rig.client.read(outcome)}")

    def _keep_killing(self) -> None:
        victims: dict[str, Callable[[], bool]] = {
            "engine": lambda: _kill(engine_pid(self.project)),
            "worker": lambda: bool(pis := self._pis()) and _kill(self.dice.choice(pis).pid),
            "sidecar": lambda: self._kill_one(lambda line: "sidecar" in line and "bwrap" not in line),
            "workers' tmux": lambda: self._kill_one(lambda line: "workers.tmux" in line and "tmux" in line.split()[0]),
            "interface": self._kill_interface,
            "merge step": self._kill_at_a_step,
        }
        while self.kills.total() < self.most and not self.over.wait(self.dice.uniform(0.1, 1.5)):
            self._count_pis()
            name = self.dice.choices(list(victims), weights=(3, 3, 2, 1, 1, 4))[0]
            self.kills[name] += victims[name]()

    def _kill_one(self, fits: Callable[[str], bool]) -> bool:
        found = [process for process in self.rig.processes() if fits(" ".join(process.info["cmdline"]))]
        return bool(found) and _kill(self.dice.choice(found).pid)

    def _kill_interface(self) -> bool:
        if not interface.is_open(self.project):
            with suppress(FactoryError):
                interface.build(self.project, "tmux")
            return False
        return self._kill_one(lambda line: "-m panels" in line or ("tmux" in line and "workers.tmux" not in line))

    def _kill_at_a_step(self) -> bool:
        (self.armed / "struck").unlink(missing_ok=True)
        step = self.armed / f"{self.dice.choice(('before', 'after'))}-{self.dice.choice(MERGE_STEPS)}"
        step.touch()
        _wait(lambda: not step.exists() or self.over.is_set(), 6)
        step.unlink(missing_ok=True)
        return (self.armed / "struck").exists()

    def _pis(self) -> list[psutil.Process]:
        nodes = {p.pid: p for p in self.rig.processes() if Path(p.info["exe"] or "").name == "node"}
        return [p for p in nodes.values() if "/R1-T" in (p.info["cwd"] or "") and p.info["ppid"] not in nodes]

    def _count_pis(self) -> None:
        folders = Counter(pi.info["cwd"] for pi in self._pis() if pi.is_running())
        self.faults += [f"two pis in {folder}" for folder, pis in folders.items() if pis > 1]

    def _judge(self, result: Outcome) -> None:
        returned = Counter(event.task for event in self.rig.client.read(log, kind="task.returned"))
        history = self.rig.git("log", "--format=%H %T %(trailers:key=Factory-Task,valueonly,separator=)", "main")
        commits = [line.split() for line in history.splitlines()[:-1]]
        for task in result.tasks:
            wanted = task.id != FAILS_ALWAYS
            file = self.project.root / f"{task.id}.txt"
            rules = {
                "was lost": not wanted
                or (task.state == "merged" and file.exists() and file.read_text() == f"{task.id}\n"),
                "is not on main exactly once": [c[0] for c in commits if c[2] == f"R1/{task.id}"]
                == [task.commit] * wanted,
                "got a third attempt": task.attempts <= 2 and returned[task.id] <= 1,
                "was charged an attempt for a kill": task.attempts == 1 or task.id in (*FAILS_ONCE, FAILS_ALWAYS),
            }
            self.faults += [f"{task.id} {broken}" for broken, holds in rules.items() if not holds]
        self.faults += [f"{commit} was not checked" for commit, tree, _ in commits if not (self.passed / tree).exists()]
        left = self.rig.git("status", "--porcelain"), self.rig.git("branch", "--list", "factory-*")
        self.faults += [f"left behind: {text}" for text in left if text]
        self.faults += ["the plan is not whole"] * ([task.id for task in result.tasks] != TASKS)


def _kill(pid: int | None) -> bool:
    with suppress(psutil.NoSuchProcess):
        if pid:
            psutil.Process(pid).kill()
            return True
    return False


def _wait(holds: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (held := holds()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return held


@click.command(help=__doc__)
@click.option("--kills", "most", default=500, show_default=True)
@click.option("--seed", type=int, default=lambda: random.randrange(10**6))
def main(most: int, seed: int) -> None:
    dice, kills, rounds = random.Random(seed), Counter[str](), 0
    click.echo(f"seed {seed}")
    while kills.total() < most:
        with rig(model) as made:
            if faults := Round(made, dice, kills, most).play():
                raise click.ClickException(f"in {made.home}:\n" + "\n".join(faults))
        rounds += 1
        click.echo(f"round {rounds}: {kills.total()} kills so far, no fault")
    click.echo(f"{kills.total()} kills in {rounds} rounds, no fault: {dict(+kills)}")


if __name__ == "__main__":
    main()
