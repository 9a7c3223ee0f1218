"""A run: one goal or written plan, carried to its end."""

from enum import StrEnum

from msgspec import Struct

from factory.model.message import Message
from factory.model.plan import Plan
from factory.model.settings import Settings


class RunState(StrEnum):
    QUEUED = "queued"
    PLANNING = "planning"
    RUNNING = "running"
    WAITING = "waiting"
    PAUSED = "paused"
    FINISHED = "finished"


class Run(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str = ""
    goal: str
    notes: str = ""
    branch: str  # the main line
    settings: Settings  # as they were at its start
    check: str = ""  # proposed from what the project uses, where the settings name none
    setup: str = ""
    created: float = 0.0
    ended: float | None = None

    state: RunState = RunState.QUEUED
    moving: bool = True  # something can happen without a person
    admitted: bool = False
    paused: bool = False  # nothing new starts
    stopped: bool = False  # nothing at all runs

    planner: str = "written"  # who made the plan: written, ceo or oma
    planning: str | None = None  # what the CEO is asked to plan, while it does
    round: int = 0  # counts those requests, so that a repeated one is not paid for twice
    exchange: Message | None = None  # that request in the CEO's conversation, until it has its reply
    proposal: Plan | None = None  # waits for approval
    basis: tuple[str, ...] = ()  # the tasks that the CEO knew of when it wrote the proposal
    rejected: Plan | None = None  # the proposal that the CEO is asked to improve on
    ranking: tuple[str, ...] = ()  # OMA's order among ready tasks
    approve_first_plan: bool = False

    callback_url: str = ""
    request_key: str = ""  # the caller's Idempotency-Key
