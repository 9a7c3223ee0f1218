"""What a role's worker is started with: its prompt, its tools and its reach."""

from typing import TYPE_CHECKING
from urllib.parse import unquote, unquote_plus

import msgspec

from factory.agents import web_page
from factory.agents.pi.events import Called
from factory.agents.pi.spec import AgentSpec
from factory.engine import role_tools, team_tools
from factory.engine.folders import reach_of
from factory.errors import BadInput
from factory.git.worktree import task_folder
from factory.model.agent import ModelRoute
from factory.model.settings import Role
from factory.model.task import Task
from factory.policy.prompts import WORKER_RULES
from factory.redaction.project import project_redactor
from factory.verification.gates import TEST_PATHS

if TYPE_CHECKING:
    from factory.engine.core import Engine

_READ_AT_START = ("AGENTS.md", "CLAUDE.md")
_CITE = "In what you write, cite each web page that you used by its title and URL. Cite none that you did not read."
_LONGEST_URL = 8000


class _Page(msgspec.Struct, frozen=True):
    url: str
    start: int = 0


def spec(engine: "Engine", task: Task, role: Role, route: ModelRoute) -> AgentSpec:
    folder = task_folder(engine.project, task)
    conversation = task.id if task.conversation == 1 else f"{task.id}.{task.conversation}"
    tools = (*team_tools.TOOLS, *((web_page.READ_WEB_PAGE,) if _reads_web(role) else ()))
    return AgentSpec(
        name=task.name,
        title=f"{task.id} {engine.redactor.text(task.plan.title)}",
        conversation=engine.project.conversations / task.run / conversation / "conversation.jsonl",
        route=route,
        prompt=f"{role.prompt}\n\n{WORKER_RULES} {_CITE if _reads_web(role) else ''}".strip(),
        reach=reach_of(engine, role, folder),
        builtin_tools=("read", "write", "edit", *(("bash",) if role.may_run_commands else ("ls", "grep"))),
        tools=(*tools, *role_tools.command_tools(task.plan.role, role, tools)),
        protected=() if role.may_change_tests else TEST_PATHS,
        protected_reason="Your role may not change tests.",
        thinking=role.thinking,
        skills=role_tools.skills(engine.project, task.plan.role, role),
        context_files=role_tools.context_files(task.plan.role, role),
        mcp=role.mcp,
    )


def fingerprint(engine: "Engine", task: Task, role: Role) -> object:
    """All that pi reads only as it starts."""
    folder = task_folder(engine.project, task)
    instructions = [(folder / name).read_bytes() for name in _READ_AT_START if (folder / name).is_file()]
    return role, task.plan.role, reach_of(engine, role, folder), instructions


async def call(engine: "Engine", task: Task, called: Called) -> str:
    """Carry out a tool that the engine answers."""
    if called.tool == web_page.READ_WEB_PAGE.name and task.role and _reads_web(task.role):
        return await _read_web_page(engine, task, task.role, called)
    if any(called.tool == tool.name for tool in team_tools.TOOLS):
        return await team_tools.call(engine, task, called)
    if task.role and called.tool in task.role.tools:
        return await role_tools.run_command(engine, task, task.role, called)
    raise BadInput(f"There is no tool named {called.tool}.")


def _reads_web(role: Role) -> bool:
    return role.may_read_web and role.may_use_network


async def _read_web_page(engine: "Engine", task: Task, role: Role, called: Called) -> str:
    """A URL leaves the machine without passing the proxy, so it is searched for secrets here."""
    try:
        page = msgspec.convert(called.arguments, _Page)
    except msgspec.ValidationError as error:
        raise BadInput(f"{called.tool} takes a url and an optional start. {error}.") from None
    if len(page.url) > _LONGEST_URL:
        raise BadInput(f"The URL is longer than {_LONGEST_URL} characters.")
    redactor = project_redactor(engine.project)
    if hits := [hit for form in (page.url, unquote(page.url), unquote_plus(page.url)) for hit in redactor.find(form)]:
        engine.log(task, "web.refused", f"a URL held a secret ({hits[0].kind}), and was not fetched")
        raise BadInput(f"The URL holds a secret ({hits[0].kind}), so it was not fetched.")
    text = await web_page.read_web_page(page.url, page.start, allow_hosts=role.allow_hosts)
    engine.log(task, "web.read", "; ".join(text.split("\n", 2)[:2]))
    return text
