"""Turns a request into a run. Bad input is refused here, before anything is stored."""

import asyncio
import hashlib
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from factory.api.requests import StartRun
from factory.errors import BadInput, Conflict
from factory.integrations.callbacks import OUTBOX, Callback, check_url
from factory.model.plan import Plan
from factory.model.run import Run
from factory.model.settings import CEO
from factory.policy import planning
from factory.policy.state import Draft
from factory.verification.detect import propose_check

if TYPE_CHECKING:
    from factory.engine.core import Engine

MOST_OPEN_RUNS = 500
_LONGEST_KEY = 255
_REQUESTS = "request"  # a fact's key is the run, and a digest of the request that started it


async def start_run(engine: "Engine", request: StartRun, request_key: str = "") -> str:
    """With a `request_key`, a repeat of the same request gives the run that it started before."""
    if len(request_key) > _LONGEST_KEY or not request_key.isprintable():
        raise BadInput(f"An Idempotency-Key is at most {_LONGEST_KEY} printable characters.")
    key = request_key and f"caller:{request_key}"
    digest = hashlib.sha256(msgspec.json.encode(request)).hexdigest() if key else ""
    if earlier := _started_before(engine, key, digest):
        return earlier
    run, plan = await prepare(engine, request)

    def start(draft: Draft) -> str:
        started = planning.start_run(draft, replace(run, request_key=key), plan)
        if key:
            draft.remember(_REQUESTS, f"{started} {digest}", True)
        if run.callback_url:
            draft.remember(OUTBOX, started, Callback())
        return started

    return _started_before(engine, key, digest) or engine.apply(start)  # its twin may have come in meanwhile


async def prepare(engine: "Engine", request: StartRun) -> tuple[Run, Plan | None]:
    """The arguments of `planning.start_run`, for a caller that has more to store in the same transaction."""
    goal = (request.goal or "").strip()
    if bool(goal) == (request.plan is not None):
        raise BadInput("Give either a goal or a written plan.")
    if request.callback_url:
        check_url(request.callback_url)
    plan = None if goal else await asyncio.to_thread(read_written, engine, request.plan or "", request.source)
    run = await blank_run(engine, goal, plan, request.source)
    return replace(run, approve_first_plan=request.approve, callback_url=request.callback_url or ""), plan


async def blank_run(engine: "Engine", goal: str, plan: Plan | None, plan_file: str = "") -> Run:
    """A run for the plan, or else for the goal, once it is known that the project can take it."""
    if sum(run.ended is None for run in engine.state.runs.values()) >= MOST_OPEN_RUNS:
        raise Conflict(f"{MOST_OPEN_RUNS} runs are unfinished, which is the limit. Finish or abandon some first.")
    settings = engine.settings
    for role in {task.role for task in plan.tasks} if plan else (CEO, settings.project.default_role):
        engine.models.pin(settings.role(role))
    branch = await engine.repository.open_main_line(plan_file)
    proposal = None if settings.project.check else await asyncio.to_thread(propose_check, engine.project.root)
    await asyncio.to_thread(engine.redactor.warm)
    engine.refresh()
    return Run(
        goal=plan.goal if plan else goal,
        branch=branch,
        settings=settings,
        check=proposal.check if proposal else "",
        setup=proposal.setup if proposal else "",
        planner="written" if plan else "",
    )


def _started_before(engine: "Engine", key: str, digest: str) -> str | None:
    for (run,) in engine.record.rows("SELECT id FROM runs WHERE request_key = ?", key):
        if not engine.record.fact(_REQUESTS, f"{run} {digest}", bool):
            raise Conflict(f"This Idempotency-Key started {run}, with a different request. Use a new key.")
        return str(run)
    return None


def read_written(engine: "Engine", text: str, source: str) -> Plan:
    from factory.plans.written import read_plan

    return read_plan(text, source, engine.settings.worker_roles())
