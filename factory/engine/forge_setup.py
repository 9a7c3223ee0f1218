"""Connects the project to a repository on a forge, and turns its issues into a run."""

import asyncio
import re
from typing import TYPE_CHECKING

from msgspec.structs import replace

from factory.engine import starting
from factory.engine.forge import forge_of
from factory.errors import BadInput, Conflict, NotFound
from factory.git.command import git
from factory.integrations.gitea import remote as traffic
from factory.integrations.gitea.client import Gitea
from factory.integrations.gitea.origin import find_remote, read_origin, require_token
from factory.integrations.gitea.remote import Remote, match_remote
from factory.integrations.gitea.values import Issue, Repo
from factory.model.plan import Plan, PlannedTask
from factory.plans.validation import quoted, validate
from factory.policy import planning
from factory.redaction.project import project_redactor
from factory.redaction.redactor import Redactor
from factory.settings.config import config_file, load_config
from factory.verification.review import clip

if TYPE_CHECKING:
    from factory.engine.core import Engine

_NAME = re.compile(r"(?:(\w[\w.-]*)/)?(?!\.+$)([\w.-]+)", re.ASCII)
_ISSUE_CHARACTERS = 50_000


async def connect(engine: "Engine", forge: str, repo: str, create: bool) -> None:
    """Make the repository the project's origin. An origin that points elsewhere is never replaced."""
    root, forge = engine.project.root, _choose_forge(forge.strip())
    server, token = load_config().forges[forge].url, require_token(forge)
    owner, name = _read_name(repo.strip() or re.sub(r"[^A-Za-z0-9_.-]+", "-", root.name).strip("-."), forge, server)
    branch, origin = await engine.repository.open_main_line(), await asyncio.to_thread(read_origin, root)
    async with Gitea(server, token) as gitea:
        wanted = Repo(owner or await gitea.read_user(), name)
        known = match_remote(origin, {forge: server})
        if origin and not (known and str(known.repo).lower() == str(wanted).lower()):
            raise Conflict("The project's origin is another repository. Run `git remote rename origin NAME` first.")
        found = await (gitea.ensure_repo(name, wanted.owner, branch=branch) if create else gitea.find_repo(wanted))
    if found is None:
        advice = "To make it, connect again with the option to create it."
        raise NotFound(f"{forge} has no repository {wanted}, or the token may not see it. {advice}")
    remote = Remote(forge, server, found)
    commit = (await engine.repository.tip(branch)).commit
    if await traffic.is_empty(root, remote, token):
        await traffic.push(root, remote, token, commit, branch)
    theirs = await traffic.fetch(root, remote, token, branch)
    if theirs and not await git(root, "merge-base", commit, theirs, ok=(0, 1)):
        raise Conflict(f"{branch} on {found} shares no history with yours. Clone it, or choose an empty repository.")
    if not origin:
        await git(root, "remote", "add", "origin", remote.url)
    if theirs:
        await git(root, "update-ref", f"refs/remotes/origin/{branch}", theirs)
        if not await git(root, "config", f"branch.{branch}.remote", ok=(0, 1)):
            await git(root, "branch", f"--set-upstream-to=origin/{branch}", "--", branch)
    engine.log(None, "forge.connected", f"{found} on {forge}")


def _choose_forge(name: str) -> str:
    forges = list(load_config().forges)
    if name in forges or (not name and len(forges) == 1):
        return name or forges[0]
    if not forges:
        raise BadInput(f"No forge is set up. Add [forges.NAME], with url and token_env, to {config_file()}.")
    problem = f"There is no forge {quoted(name)}" if name else "Name a forge"
    raise BadInput(f"{problem}. The forges are {', '.join(forges)}.")


def _read_name(text: str, forge: str, server: str) -> tuple[str, str]:
    if pasted := match_remote(text, {forge: server}):
        return pasted.repo.owner, pasted.repo.name
    if named := _NAME.fullmatch(text.removesuffix(".git")):
        return named[1] or "", named[2]
    raise BadInput(f"Give the repository as NAME, OWNER/NAME or its address on {server}.")


async def import_issues(engine: "Engine", label: str) -> str:
    """Start a run with a task for each open issue that has none yet. Gives the run."""
    if (remote := await asyncio.to_thread(find_remote, engine.project.root)) is None:
        raise BadInput("The project's origin is not on a configured forge. Run `factory forge connect` first.")
    api, label = forge_of(engine, remote).api, label.strip()
    issues = await api.read_issues(remote.repo)
    # An issue directs a worker, so one of the repository's people must have written or labelled it.
    if label:
        chosen = [issue for issue in issues if label.casefold() in map(str.casefold, issue.labels)]
        left_out = ""
    else:
        members = await api.read_members(remote.repo)
        chosen = [issue for issue in issues if issue.author in members]
        outside = len(issues) - len(chosen)
        left_out = f" Left out: {outside} by outsiders, which --label can bring in." if outside else ""
    redactor = project_redactor(engine.project)
    await asyncio.to_thread(redactor.warm)
    role = engine.settings.project.default_role
    tasks = await asyncio.to_thread(lambda: [task_for(issue, redactor, role) for issue in chosen])
    which = f"{remote.repo}" + (f" labelled {quoted(label)}" if label else "")
    plan = Plan(goal=f"Resolve the open issues of {which}", tasks=tuple(tasks))
    blank = await starting.blank_run(engine, "", plan)
    # Nothing awaits from here on, so two imports at once cannot both take an issue.
    taken = {
        number for (number,) in engine.record.rows("SELECT DISTINCT json_extract(body, '$.plan.issue') FROM tasks")
    }
    plan = replace(plan, tasks=tuple(task for task in tasks if task.issue not in taken))
    if not plan.tasks:
        raise Conflict(f"There is no open issue of {which} that has no task yet.{left_out}")
    validate(plan, blank.settings.worker_roles())
    run = engine.apply(planning.start_run, blank, plan)
    engine.log(engine.state.runs[run], "issues.imported", f"{len(plan.tasks)} from {which}.{left_out}")
    return run


def task_for(issue: Issue, redactor: Redactor, role: str) -> PlannedTask:
    """Its text is never read as a plan, so no line in it can become a command, a role or another task."""
    title, body = (redactor.text(text.replace("\0", "")) for text in (issue.title, issue.body))
    return PlannedTask(
        id=f"I{issue.number}",
        title=" ".join(title.split()) or f"Issue {issue.number}",
        description=clip(body.replace("\r\n", "\n").strip(), _ISSUE_CHARACTERS),
        role=role,
        issue=issue.number,
    )
