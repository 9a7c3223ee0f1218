"""Whole runs, with the real pi, worktrees, confinement, checks and merges."""

import subprocess
import time
from collections.abc import Callable
from itertools import pairwise
from statistics import median

from rig import Rig, rig, task_of

from factory.scripted.model import Call, Reply, Request
from measures.common import FACTORY, Figures, command_time

Script = Callable[[Request], Reply]


def write_a_file(request: Request) -> Reply:
    if request.messages[-1].role == "tool":
        return Reply("Done.")
    return Reply(calls=[Call("write", {"path": f"{task_of(request)}.txt", "content": "x\n"})])


def run_plan(made: Rig, plan: str, code: int = 0) -> None:
    done = subprocess.run(
        [FACTORY, "run", "--plan", "-"], input=plan, cwd=made.project.root, text=True, capture_output=True
    )
    assert done.returncode == code, done.stderr


def thinking(script: Script, seconds: float = 1.5) -> Script:
    """A real model takes longer than this over a task, and the next task's pi starts meanwhile."""

    def slowly(request: Request) -> Reply:
        time.sleep(seconds * (request.messages[-1].role != "tool"))
        return script(request)

    return slowly


def chain(tasks: int) -> str:
    return "\n".join(f"### T{n + 1}: Write file {n}\nafter: {f'T{n}' if n else 'none'}" for n in range(tasks))


def hand_off_in(made: Rig) -> float:
    """The median, from a task's last request, which is answered at once, to the first of the next."""
    turns = pairwise(made.model.requests)
    return 1000 * median(second.at - first.at for first, second in turns if task_of(first) != task_of(second))


def hand_off() -> Figures:
    with rig(thinking(write_a_file)) as made:
        run_plan(made, chain(10))
        time.sleep(5)  # until the engine has indexed the run
        status = command_time([FACTORY, "status", "--json"], 21, cwd=made.project.root)
        return {
            "hand-off": hand_off_in(made),
            "first request": len(made.model.requests[0].raw) / 1000,
            "status": status,
        }


def twelve_tasks() -> Figures:
    with rig(write_a_file, {"project.check": "sleep 3"}) as made:
        began = time.perf_counter()
        run_plan(made, "\n".join(f"- Write file {n}" for n in range(12)))
        return {"twelve tasks": time.perf_counter() - began}


def waiting() -> Figures:
    with rig(lambda _: Reply(calls=[Call("ask_user_question", {"question": "Which?"})])) as made:
        run_plan(made, "- Ask", code=3)
        before = len(made.model.requests)
        time.sleep(10)
        return {"requests while waiting": len(made.model.requests) - before}
