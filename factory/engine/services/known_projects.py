"""Puts this project on the list that other projects switch from."""

from contextlib import suppress

from factory.engine.core import Engine
from factory.projects.opened import remember


async def serve(engine: Engine) -> None:
    with suppress(OSError):  # the work goes on just as well unlisted
        remember(engine.project)
