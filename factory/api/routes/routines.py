"""Routines."""

from factory.api.requests import AddRoutine
from factory.api.route import route
from factory.engine import routines as changing
from factory.engine.core import Engine
from factory.views.routines import RoutineLine, routine, routines, text

route("GET", "/routines")(routines)
route("GET", "/routines/{name}")(routine)
route("GET", "/routines/{name}/text")(text)


@route("POST", "/routines", status=201)
async def add_routine(engine: Engine, body: AddRoutine) -> RoutineLine:
    """Run a goal or a written plan on a cron schedule."""
    return await engine.read(routine, await changing.add(engine, body))


@route("POST", "/routines/{name}/pause")
async def pause_routine(engine: Engine, name: str) -> RoutineLine:
    """Let its times pass. A run that it has started goes on."""
    await changing.pause(engine, name)
    return await engine.read(routine, name)


@route("POST", "/routines/{name}/resume")
async def resume_routine(engine: Engine, name: str) -> RoutineLine:
    """Fire again from its next time on."""
    await changing.resume(engine, name)
    return await engine.read(routine, name)


@route("POST", "/routines/{name}/run", status=202)
async def run_routine(engine: Engine, name: str) -> RoutineLine:
    """Fire it now, unless its last run has not finished."""
    await changing.run_now(engine, name)
    return await engine.read(routine, name)


@route("POST", "/routines/{name}/remove")
async def remove_routine(engine: Engine, name: str) -> None:
    """Forget it. Its runs stay in the record."""
    await changing.remove(engine, name)
