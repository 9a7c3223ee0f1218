"""A project's settings. A run keeps a copy of those it started with."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field, structs

from factory.errors import NotFound
from factory.model.plan import DEFAULT_ROLE

CEO = "ceo"
REVIEWER = "reviewer"
DOCUMENTER = "documenter"
STANDING_ROLES = (DEFAULT_ROLE, CEO, REVIEWER)

Dollars = Annotated[float, Meta(ge=0, le=1_000_000)]
Seconds = Annotated[float, Meta(gt=0, le=1_000_000)]
Count = Annotated[int, Meta(ge=1, le=64)]
Thinking = Literal["", "off", "minimal", "low", "medium", "high", "xhigh", "max"]


class CommandTool(Struct, frozen=True):
    """A shell command that a role can call as a tool."""

    command: str
    description: str = ""


class McpServer(Struct, frozen=True):
    command: str
    args: tuple[str, ...] = ()


class Role(Struct, frozen=True, kw_only=True):
    provider: str = ""
    model: str = ""
    prompt: str = ""
    description: str = ""
    budget: Dollars | None = None  # for one run
    may_merge: bool = True
    may_change_tests: bool = True
    may_run_commands: bool = True
    may_use_network: bool = True
    may_see_images: bool = False  # the proxy cannot look for secrets in them
    may_read_web: bool = False
    allow_hosts: tuple[str, ...] = ()  # hosts with no public address whose pages it may read
    allow_paths: tuple[str, ...] = ()
    fallback_models: tuple[str, ...] = ()  # "provider/model" or "model"
    cheaper_models: tuple[str, ...] = ()
    thinking: Thinking = ""  # empty leaves it to pi
    time_limit: Seconds | None = None  # for one turn
    skills: tuple[str, ...] = ()  # paths
    tools: dict[str, CommandTool] = field(default_factory=dict)
    mcp: dict[str, McpServer] = field(default_factory=dict)
    context_files: tuple[str, ...] = ()  # those that the project lacks are skipped
    reviews_paths: tuple[str, ...] = ()  # globs for which this role is a required reviewer


class ProjectSettings(Struct, frozen=True, kw_only=True):
    check: str = ""
    setup: str = ""
    workers: Count = 3
    checks: Count = 4  # how many run at once
    check_timeout: Seconds = 1800.0
    silence: Seconds = 900.0  # before a silent worker is resumed
    review: tuple[Literal["criteria", "code"], ...] = ("criteria", "code")
    planner: Literal["auto", "oma", "ceo"] = "auto"
    allow_paths: tuple[str, ...] = ()
    daily_cap: Dollars | None = None
    document_runs: bool = False
    default_role: str = DEFAULT_ROLE  # of a task that names none


class Settings(Struct, frozen=True, kw_only=True):
    project: ProjectSettings = field(default_factory=ProjectSettings)
    roles: dict[str, Role] = field(default_factory=dict)

    def role(self, name: str) -> Role:
        """The role as it works: with the developer's model if it has none, and likewise the provider."""
        if name not in self.roles and name not in STANDING_ROLES:
            raise NotFound(f'There is no role "{name}". The roles are {", ".join(self._names())}.')
        role, developer = self.roles.get(name, Role()), self.roles.get(DEFAULT_ROLE, Role())
        if role.model:
            return structs.replace(role, provider=role.provider or developer.provider)
        provider = developer.provider if developer.model else role.provider or developer.provider
        return structs.replace(role, provider=provider, model=developer.model)

    def worker_roles(self) -> list[str]:
        """The roles that a task can be given to, the default one first."""
        names = [name for name in self._names() if name not in (CEO, REVIEWER)]
        return sorted(names, key=lambda name: name != self.project.default_role)

    def _names(self) -> list[str]:
        return list(dict.fromkeys((*STANDING_ROLES, *self.roles)))
