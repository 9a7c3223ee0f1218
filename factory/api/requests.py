"""The bodies of requests to the engine."""

from typing import Annotated

from msgspec import Meta, Struct

Text = Annotated[str, Meta(max_length=200_000)]
PlanText = Annotated[str, Meta(max_length=5_000_000)]
Name = Annotated[str, Meta(max_length=1000)]
HIGHEST_PRIORITY = 1_000_000


class Request(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class StartRun(Request, frozen=True, kw_only=True):
    goal: Text | None = None
    plan: PlanText | None = None  # a written plan, in place of a goal
    source: Name = "plan"  # what errors call it
    approve: bool = False  # the CEO's first plan needs no approval
    callback_url: Annotated[str, Meta(max_length=2000)] | None = None


class Answer(Request, frozen=True, kw_only=True):
    choice: Text
    note: Text = ""


class Say(Request, frozen=True, kw_only=True):
    to: Name  # a task as T2 or R1/T2, or "ceo"
    text: Text


class Note(Request, frozen=True, kw_only=True):
    note: Text = ""


class Revise(Request, frozen=True, kw_only=True):
    plan: PlanText  # the whole plan as it should now be
    source: Name = "plan"


class Watch(Request, frozen=True, kw_only=True):
    slot: Annotated[int, Meta(ge=1, le=3)] | None = None  # by default, where it is already or else a free one


class Environment(Request, frozen=True, kw_only=True):
    variables: dict[str, str]


class AddRoutine(Request, frozen=True, kw_only=True):
    name: Name
    cron: Name  # five fields, or a name such as @daily
    zone: Name = ""  # by default the machine's
    goal: Text | None = None
    plan: PlanText | None = None  # a written plan, in place of a goal
    source: Name = "plan"
    approve: bool = False  # the CEO's plans need no approval
    digest: bool = False  # send the digest as an alert, in place of a run


class Prioritise(Request, frozen=True, kw_only=True):
    priority: Annotated[int, Meta(ge=-HIGHEST_PRIORITY, le=HIGHEST_PRIORITY)]  # higher starts first


class RecordChoice(Request, frozen=True, kw_only=True):
    choice: Name  # in one line, or the id of a remembered answer
    why: Text = ""
