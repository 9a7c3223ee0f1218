"""Starts a run for an issue at the moment that one of the repository's people gives it the chosen label."""

import asyncio
import hashlib

import msgspec
from msgspec.structs import replace

from factory.engine import starting
from factory.engine.core import Engine
from factory.engine.forge import forge_of
from factory.engine.forge_setup import task_for
from factory.integrations.gitea.origin import find_remote
from factory.integrations.gitea.values import Issue
from factory.integrations.gitea.webhook import IssueEvent, Taken
from factory.model.plan import Plan
from factory.model.task import ENDED
from factory.plans.validation import validate
from factory.policy import planning
from factory.policy.state import Draft

_LABELLED = "issue labelled"  # by issue: whether it had the label when last heard of, since Gitea says only what it has
_ACTIONS = ("opened", "label_updated", "label_cleared")
_TASKS = "SELECT run, stage FROM tasks WHERE json_extract(body, '$.plan.issue') = ?"
_taking = asyncio.Lock()


async def take(engine: Engine, label: str, event: IssueEvent) -> Taken:
    async with _taking:
        # The delivery's own id is not signed and is new for a redelivery, so the content is what tells a repeat.
        key = f"gitea:{hashlib.sha256(msgspec.json.encode(event)).hexdigest()}"
        for (run,) in engine.record.rows("SELECT id FROM runs WHERE request_key = ?", key):
            return Taken(run, "This delivery has already started a run.")
        remote, issue = await asyncio.to_thread(find_remote, engine.project.root), event.issue
        if remote is None or str(remote.repo).casefold() != event.repository.full_name.casefold():
            return Taken(None, "That repository is not this project's origin.")
        if event.action not in _ACTIONS:
            return Taken(None, "No label has changed.")
        name = f"{remote.repo}#{issue.number}"
        had = engine.record.fact(_LABELLED, name, bool)
        has = event.action != "label_cleared" and any(x.name.casefold() == label.casefold() for x in issue.labels or ())
        tasks = engine.record.rows(_TASKS, issue.number)
        if not has:
            reason = "The issue does not have the label."
        elif had or (had is None and tasks):
            reason = "The issue already had the label. Take it off and put it back to start a run."
        elif issue.state != "open":
            reason = "The issue is closed."
        elif busy := [run for run, stage in tasks if stage not in ENDED]:
            reason = f"{busy[0]} is still working on the issue."
        elif event.sender.login not in await forge_of(engine, remote).api.read_members(remote.repo):
            reason = "The label was not given by one of the repository's people."  # an issue template can set one
        else:
            return Taken(await _start(engine, event, name, key), "Started.")
        engine.apply(Draft.remember, _LABELLED, name, has)
        return Taken(None, reason)


async def _start(engine: Engine, event: IssueEvent, name: str, key: str) -> str:
    issue = Issue(number=event.issue.number, title=event.issue.title, body=event.issue.body, url=event.issue.html_url)
    task = await asyncio.to_thread(task_for, issue, engine.redactor, engine.settings.project.default_role)
    plan = Plan(goal=f"Resolve {name}: {task.title}", tasks=(task,))
    validate(plan, engine.settings.worker_roles())
    run = replace(await starting.blank_run(engine, "", plan), request_key=key)

    def start(draft: Draft) -> str:
        started = planning.start_run(draft, run, plan)
        draft.remember(_LABELLED, name, True)
        draft.log(draft.runs[started], "issue.labelled", f"{name}, by {event.sender.login}")
        return started

    return engine.apply(start)
