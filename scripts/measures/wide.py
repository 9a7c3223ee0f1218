"""Whole runs on inputs far above the usual size."""

import json
import time
from collections.abc import Callable
from itertools import count

import psutil
from rig import Rig, rig, task_of

from factory.api.requests import StartRun
from factory.record.presence import engine_pid
from factory.scripted.model import Call, Reply, Request
from measures.common import FACTORY, Figures, command_time, milliseconds, until
from measures.runs import chain, hand_off_in, run_plan, thinking, write_a_file


def many_files() -> Figures:
    with rig(thinking(write_a_file, 8)) as made:
        for number in range(50_000):
            (folder := made.project.root / f"src/{number // 2500}/{number // 50}").mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.py").write_text(f"VALUE = {number}\n" * 20)
        made.git("add", ".")
        made.git("commit", "-qm", "Many files")
        began = time.time()
        run_plan(made, chain(6))
        return {"50,000 files, first request": made.model.requests[0].at - began, "50,000 files": hand_off_in(made)}


def long_diff() -> Figures:
    def write_much(request: Request) -> Reply:
        if request.messages[-1].role == "tool":
            return Reply("Done.")
        return Reply(calls=[Call("bash", {"command": f"seq -f 'value_%g = 1' 20000 > {task_of(request)}.py"})])

    with rig(thinking(write_much)) as made:
        run_plan(made, chain(5))
        shown = command_time([FACTORY, "show", "T1", "--diff"], 3, cwd=made.project.root)
        return {"20,000 lines": hand_off_in(made), "20,000 lines, show": shown}


def long_conversation() -> Figures:
    with rig(lambda request: write_a_file(request) if len(request.messages) < 4 else Reply("Yes.")) as made:
        run_plan(made, "- Write a file")
        made.client.stop()
        path = made.project.conversations / "R1/T1/conversation.jsonl"
        *_, last = map(json.loads, path.read_text().splitlines())
        with path.open("a") as file:
            for number in count():
                last |= {"parentId": last["id"], "id": f"{number:08x}"}
                last["message"]["content"] = [{"type": "text", "text": f"Reply {number} says a word. " * 500}]
                if file.write(json.dumps(last) + "\n") and file.tell() > 50e6:
                    break
        shown = command_time([FACTORY, "show", "T1"], 3, cwd=made.project.root)
        said = command_time([FACTORY, "say", "T1", "Is it done?", "--wait"], 1, cwd=made.project.root)
        return {"50 MB conversation, show": shown, "50 MB conversation, reply": said}


def long_plan() -> Figures:
    with rig(thinking(write_a_file)) as made:
        made.client.post("/engine/refresh")
        accepted = milliseconds(lambda: made.client.post("/runs", StartRun(plan=chain(1000))), 1)
        until(lambda: len(made.model.requests) >= 20)
        return {"1,000 tasks, accepted": accepted, "1,000 tasks": hand_off_in(made)}


def many_workers() -> Figures:
    """No reply comes until all have asked, so all 24 are alive together."""
    memory: list[float] = []

    def together(request: Request) -> Reply:
        until(lambda: memory)
        return write_a_file(request)

    with rig(together, {"project.workers": 24}) as made:
        began = time.perf_counter()
        made.client.post("/runs", StartRun(plan=_independent(24)))
        until(lambda: len(made.model.requests) == 24)
        memory.append(sum(process.memory_full_info().pss for process in made.processes()) / 2**20)
        assert made.client.post("/runs/R1/wait")["state"] == "finished"
        return {"24 workers": time.perf_counter() - began, "24 workers, memory": memory[0]}


def many_tasks() -> Figures:
    with rig(write_a_file) as made:
        made.client.post("/runs", StartRun(plan=_independent(500)))
        began, memory = time.perf_counter(), _engine_memory(made)
        until(lambda: len(made.model.requests) >= 100)
        early = memory()
        assert made.client.post("/runs/R1/wait")["state"] == "finished"
        return {"500 tasks": time.perf_counter() - began, "memory after 50": early, "memory after 500": memory()}


def _independent(tasks: int) -> str:
    return "\n".join(f"- Write file {n}" for n in range(tasks))


def _engine_memory(made: Rig) -> Callable[[], float]:
    engine = psutil.Process(engine_pid(made.project))
    return lambda: engine.memory_full_info().pss / 2**20
