"""The demo's model: the CEO, the workers and the reviewers, all from `wordstat.toml`."""

import re
import time
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from factory.scripted.reviews import approving_review
from factory.scripted.values import Call, Reply, Request

_SCRIPTED = "I am a scripted model, so I cannot really answer. With a real model you would have your reply here."
_FROM_THE_FACTORY = re.compile(r"Your task is|Your change|Carry on|You were restarted|You asked|Your folder")


class Step(Struct, frozen=True, kw_only=True):
    write: str = ""
    text: str = ""
    if_answered: dict[str, str] = {}
    run: str = ""
    ask: str = ""
    options: tuple[str, ...] = ()
    after_a_fail: bool = False


class ScriptedTask(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    phase: str
    description: str
    criteria: tuple[str, ...]
    after: tuple[str, ...] = ()
    handoff: str
    steps: tuple[Step, ...]


class Script(Struct, frozen=True):
    goal: str
    files: dict[str, str]
    tasks: tuple[ScriptedTask, ...]


@cache
def script() -> Script:
    return msgspec.toml.decode(Path(__file__).with_name("wordstat.toml").read_bytes(), type=Script)


def reply(request: Request, pause: float = 0.0) -> Reply:
    """`pause` is how long each answer takes, so that the run can be watched."""
    time.sleep(pause)
    opening = request.messages[0].text
    task = next((task for task in script().tasks if opening.startswith(f"Your task is {task.id}: {task.title}")), None)
    return approving_review(request) or (_work(request, task) if task else _lead(request))


def _lead(request: Request) -> Reply:
    asked = next(message.text for message in reversed(request.messages) if message.role == "user")
    planned = any(call.name == "propose_plan" for message in request.messages for call in message.calls)
    if "propose_plan" not in request.tools or (planned and "was rejected" not in asked):
        return Reply(_SCRIPTED)
    if request.messages[-1].role == "user":
        return Reply("I will look at the project first.", calls=[Call("read_file", {"path": "README.md"})])
    fields = ("id", "title", "phase", "description", "criteria", "after")
    tasks = [
        {name: getattr(task, name) for name in fields} | {"files": sorted({step.write for step in task.steps} - {""})}
        for task in script().tasks
    ]
    return Reply("Here is my plan.", calls=[Call("propose_plan", {"goal": script().goal, "tasks": tasks})])


def _work(request: Request, task: ScriptedTask) -> Reply:
    last = request.messages[-1]
    if last.role == "user" and not _FROM_THE_FACTORY.match(last.text):
        return Reply(_SCRIPTED)
    heard = "\n".join(message.text for message in request.messages if message.role != "assistant")
    step = next(iter(task.steps[sum(len(message.calls) for message in request.messages) :]), None)
    if step is None or (step.after_a_fail and "Your change did not pass" not in heard):
        return Reply(task.handoff)
    if step.ask:
        return Reply(calls=[Call("ask_user_question", {"question": step.ask, "options": step.options})])
    if step.run:
        return Reply(calls=[Call("bash", {"command": step.run})])
    text = next((text for answer, text in step.if_answered.items() if answer in last.text), step.text)
    return Reply(f"Now {step.write}.", calls=[Call("write", {"path": step.write, "content": text.rstrip() + "\n"})])
