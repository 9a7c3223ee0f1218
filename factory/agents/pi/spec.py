"""Everything that decides how one pi is started."""

from pathlib import Path

from msgspec import Struct

from factory.launcher.launch import Reach
from factory.model.agent import ModelRoute, Tool
from factory.model.settings import McpServer


class AgentSpec(Struct, frozen=True, kw_only=True):
    name: str  # such as "R1-T2"; one pi at a time has it
    title: str
    conversation: Path  # pi's session file; its folder is the agent's own
    route: ModelRoute
    prompt: str  # appended to pi's system prompt
    reach: Reach  # pi runs in `reach.folder`
    builtin_tools: tuple[str, ...]  # by pi's names
    may_ask: bool = True
    tools: tuple[Tool, ...] = ()  # calls to these are forwarded to the engine
    protected: tuple[str, ...] = ()  # regexes, searched in the folder-relative path of each write and edit
    protected_reason: str = "Your role may not change this file."
    thinking: str = ""
    skills: tuple[Path, ...] = ()
    context_files: tuple[str, ...] = ()  # in its folder, given to it besides AGENTS.md
    mcp: dict[str, McpServer] = {}  # started by pi, so within its reach
