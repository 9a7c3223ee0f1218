"""What we read of Gitea's webhook for issues, and what we answer."""

from typing import Annotated

from msgspec import Meta, Struct


class Named(Struct, frozen=True):
    name: str


class Sender(Struct, frozen=True):
    login: str


class HookRepository(Struct, frozen=True):
    full_name: str


class HookIssue(Struct, frozen=True):
    number: Annotated[int, Meta(ge=1, le=2**53)]
    title: str
    state: str
    body: str = ""
    html_url: str = ""
    updated_at: str = ""
    labels: list[Named] | None = None


class IssueEvent(Struct, frozen=True):
    action: str
    issue: HookIssue
    repository: HookRepository
    sender: Sender


class Taken(Struct, frozen=True):
    run: str | None
    note: str  # Gitea shows it under the webhook's recent deliveries
