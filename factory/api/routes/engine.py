"""The engine itself."""

import os

from factory.api.requests import Environment
from factory.api.route import route
from factory.engine.core import Engine


@route("POST", "/engine/refresh", local=True)
async def refresh(engine: Engine) -> None:
    """Read the settings again now, and tell every panel."""
    engine.refresh()
    engine.feed.changed()


@route("POST", "/engine/environment", local=True)
async def environment(engine: Engine, body: Environment) -> None:
    """Take up the caller's PATH and keys, which may be newer than those the engine started with."""
    os.environ.update(body.variables)
    engine.refresh()


@route("POST", "/engine/stop", local=True)
async def stop(engine: Engine) -> None:
    """End the workers and the engine. What the workers have written is committed to their branches."""
    engine.stop()
