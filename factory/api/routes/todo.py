"""Accepting and dismissing what is offered as a task."""

import asyncio

from factory.api.requests import StartRun
from factory.api.route import route
from factory.engine import starting
from factory.engine.core import Engine
from factory.engine.services.jottings import take_in
from factory.engine.services.todo import bring_up_to_date
from factory.errors import NotFound
from factory.integrations.todo import Offer, planned_task
from factory.model.order import phases
from factory.model.plan import Plan
from factory.model.task import Task
from factory.policy import todo
from factory.policy.state import Draft
from factory.views.todo import SETTLED, STORED, offers

_deciding = asyncio.Lock()  # so that a key pressed twice makes one task

route("GET", "/todo")(offers)


@route("POST", "/todo/collect")
async def collect(engine: Engine) -> None:
    """Take in what is jotted in inbox.md now, rather than once it has been left alone for a moment."""
    await take_in(engine)


@route("POST", "/todo/{offer}/accept")
async def accept(engine: Engine, offer: str) -> str:
    """Add the offer to the open run as a task, or else start a run of it. Gives the task as R1/T2."""
    from factory.plans.validation import validate
    from factory.plans.writing import write_plan

    async with _deciding:
        found, roles = await _find(engine, offer), engine.settings.worker_roles()
        if run := todo.open_run(engine.state):
            tasks = [task.plan for task in engine.state.tasks[run.id].values()]
            planned = planned_task(found, todo.free_id(engine.state, run.id), list(phases(tasks)), roles)
            validate(Plan(goal=run.goal, tasks=(planned,)), roles)
            engine.models.pin(engine.settings.role(planned.role))
            key = engine.apply(lambda draft: _settle(draft, found, todo.add_task(draft, run.id, planned)))
        else:
            planned = planned_task(found, "T1", (), roles)
            text = write_plan(Plan(goal=planned.title, tasks=(planned,)), engine.settings.project.default_role)
            request = StartRun(plan=text, source=found.source)
            started = await starting.start_run(engine, request)
            key = engine.apply(_settle, found, engine.state.task(f"{started}/T1"))
        await bring_up_to_date(engine)
        return key


@route("POST", "/todo/{offer}/dismiss")
async def dismiss(engine: Engine, offer: str) -> None:
    """Withdraw the offer. The audit log keeps its words."""
    async with _deciding:
        engine.apply(_settle, await _find(engine, offer), None)
        await bring_up_to_date(engine)


async def _find(engine: Engine, name: str) -> Offer:
    for offer in await engine.read(offers):
        if offer.id == name.lower():
            return offer
    raise NotFound(f"{name} is no longer offered. `factory todo` lists what is.")


def _settle(draft: Draft, offer: Offer, task: Task | None) -> str:
    if offer.source == "todo.txt":
        draft.remember(SETTLED, offer.id, True)
    else:
        draft.remember(STORED, offer.id, None)
    draft.log(task, "todo.accepted" if task else "todo.dismissed", f"{offer.text}\n{offer.details}".strip())
    return task.key if task else ""
