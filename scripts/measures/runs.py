"""Whole runs, with the real pi, worktrees, confinement, checks and merges."""

import subprocess
import time
from itertools import pairwise
from statistics import median

from rig import Rig, rig, task_of

from factory.scripted.model import Call, Reply, Request
from measures.common import FACTORY, Figures, command_time

_CHAIN = 10
_THINKING_SECONDS = 1.5  # a real model takes longer; the next task's pi starts meanwhile


def write_a_file(request: Request) -> Reply:
    if request.messages[-1].role == "tool":
        return Reply("Done.")
    return Reply(calls=[Call("write", {"path": f"{task_of(request)}.txt", "content": "x\n"})])


def run_plan(made: Rig, plan: str, code: int = 0) -> None:
    done = subprocess.run(
        [FACTORY, "run", "--plan", "-"], input=plan, cwd=made.project.root, text=True, capture_output=True
    )
    assert done.returncode == code, done.stderr


def hand_off() -> Figures:
    def model(request: Request) -> Reply:
        time.sleep(_THINKING_SECONDS * (request.messages[-1].role != "tool"))
        return write_a_file(request)

    with rig(model) as made:
        steps = (f"### T{n}: Write file {n}\nafter: {f'T{n - 1}' if n > 1 else 'none'}" for n in range(1, _CHAIN + 1))
        run_plan(made, "\n".join(steps))
        requests = made.model.requests
        gaps = [second.at - first.at for first, second in pairwise(requests) if task_of(first) != task_of(second)]
        status = command_time([FACTORY, "status", "--json"], cwd=made.project.root)
    return {"hand-off": 1000 * median(gaps), "first request": len(requests[0].raw) / 1000, "status": status}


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
