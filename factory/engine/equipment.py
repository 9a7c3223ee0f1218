"""What a role's worker is started with: its prompt, its tools and its reach."""

from typing import TYPE_CHECKING

from factory.agents.pi.events import Called
from factory.agents.pi.spec import AgentSpec
from factory.engine.folders import reach_of
from factory.errors import BadInput
from factory.git.worktree import task_folder
from factory.model.agent import ModelRoute
from factory.model.settings import Role
from factory.model.task import Task
from factory.policy.prompts import WORKER_RULES
from factory.verification.gates import TEST_PATHS

if TYPE_CHECKING:
    from factory.engine.core import Engine

_READ_AT_START = ("AGENTS.md", "CLAUDE.md")


def spec(engine: "Engine", task: Task, role: Role, route: ModelRoute) -> AgentSpec:
    folder = task_folder(engine.project, task)
    return AgentSpec(
        name=task.name,
        title=f"{task.id} {engine.redactor.text(task.plan.title)}",
        conversation=engine.project.conversations / task.run / task.id / "conversation.jsonl",
        route=route,
        prompt=f"{role.prompt}\n\n{WORKER_RULES}".strip(),
        reach=reach_of(engine, role, folder),
        builtin_tools=("read", "write", "edit", *(("bash",) if role.may_run_commands else ("ls", "grep"))),
        protected=() if role.may_change_tests else TEST_PATHS,
        protected_reason="Your role may not change tests.",
        thinking=role.thinking,
    )


def fingerprint(engine: "Engine", task: Task, role: Role) -> object:
    """All that pi reads only as it starts."""
    folder = task_folder(engine.project, task)
    instructions = [(folder / name).read_bytes() for name in _READ_AT_START if (folder / name).is_file()]
    return role, task.plan.role, reach_of(engine, role, folder), instructions


async def call(engine: "Engine", task: Task, called: Called) -> str:
    """Carry out a tool that the engine answers."""
    raise BadInput(f"There is no tool named {called.tool}.")
