"""Asking the CEO for a plan."""

from factory.api.requests import Note, StartRun
from factory.api.route import route
from factory.engine import starting
from factory.engine.core import Engine
from factory.model.settings import CEO
from factory.policy import planning
from factory.policy.schedule import is_planning
from factory.views.outcome import Outcome, outcome


@route("POST", "/runs/{run}/replan", status=202)
async def replan(engine: Engine, run: str, body: Note) -> Outcome:
    """Have the CEO plan what is left afresh. The difference waits for approval, and work goes on meanwhile."""
    engine.models.pin(engine.settings.role(CEO))
    engine.apply(planning.replan, run := engine.open_run(run), body.note.strip())
    return await engine.read(outcome, run)


@route("POST", "/runs/{run}/replan/wait")
async def await_proposal(engine: Engine, run: str) -> Outcome:
    """Answer once the CEO is no longer planning the run, although its tasks may go on."""
    run = engine.open_run(run)
    await engine.until(
        lambda state: run not in state.runs or state.runs[run].stopped or not is_planning(state, state.runs[run])
    )
    return await engine.read(outcome, run)


@route("POST", "/takeover", status=202)
async def take_over(engine: Engine, body: Note) -> Outcome:
    """Start a run in which the CEO says where the project stands, and proposes a plan for what is left."""
    goal = f"{planning.TAKEOVER}: {note}" if (note := body.note.strip()) else planning.TAKEOVER
    return await engine.read(outcome, await starting.start_run(engine, StartRun(goal=goal)))
