"""Ends the CEO's sidecar once nobody has needed it for a while. Its conversation is on disk."""

import asyncio
import time

from factory.engine.core import Engine

IDLE_SECONDS = 15.0


async def serve(engine: Engine) -> None:
    ceo = engine.ceo
    while True:
        await engine.until(lambda _: ceo.sidecar.pid and not ceo.users)
        if (left := ceo.last_used + IDLE_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(left)
        else:
            await ceo.sidecar.close()
