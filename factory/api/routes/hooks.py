"""Gitea's webhook, once the gateway has checked its signature."""

from factory.api.route import route
from factory.engine.core import Engine
from factory.integrations.gitea.webhook import IssueEvent, Taken


@route("POST", "/forge/issue-event", local=True)
async def take_issue_event(engine: Engine, label: str, body: IssueEvent) -> Taken:
    """Start a run if the issue has just been given the label."""
    from factory.engine import labelled_issues

    return await labelled_issues.take(engine, label, body)
