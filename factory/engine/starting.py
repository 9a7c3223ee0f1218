"""Turns a request into a run. Bad input is refused here, before anything is stored."""

import asyncio
from typing import TYPE_CHECKING

from factory.api.requests import StartRun
from factory.errors import BadInput
from factory.model.plan import DEFAULT_ROLE, Plan
from factory.model.run import Run
from factory.model.settings import CEO
from factory.policy import planning
from factory.verification.detect import propose_check

if TYPE_CHECKING:
    from factory.engine.core import Engine


async def start_run(engine: "Engine", request: StartRun, request_key: str = "") -> str:
    goal = (request.goal or "").strip()
    if bool(goal) == (request.plan is not None):
        raise BadInput("Give either a goal or a written plan.")
    settings = engine.settings
    plan = None if goal else await asyncio.to_thread(read_written, engine, request.plan or "", request.source)
    for role in {task.role for task in plan.tasks} if plan else (CEO, DEFAULT_ROLE):
        engine.models.pin(settings.role(role))
    branch = await engine.repository.open_main_line()
    proposal = None if settings.project.check else await asyncio.to_thread(propose_check, engine.project.root)
    await asyncio.to_thread(engine.redactor.warm)
    engine.refresh()
    for (earlier,) in engine.record.rows("SELECT id FROM runs WHERE request_key = ?", request_key):
        return str(earlier)
    run = Run(
        goal=plan.goal if plan else goal,
        branch=branch,
        settings=settings,
        check=proposal.check if proposal else "",
        setup=proposal.setup if proposal else "",
        planner="written" if plan else "",
        approve_first_plan=request.approve,
        callback_url=request.callback_url or "",
        request_key=request_key,
    )
    return engine.apply(planning.start_run, run, plan)


def read_written(engine: "Engine", text: str, source: str) -> Plan:
    from factory.plans.written import read_plan

    return read_plan(text, source, engine.settings.worker_roles())
