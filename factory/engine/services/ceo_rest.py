"""Ends the CEO's sidecar once nobody has needed it for a while. Its conversation is on disk."""

import asyncio

from factory.engine.core import Engine

IDLE_SECONDS = 15.0


async def serve(engine: Engine) -> None:
    ceo = engine.ceo
    while True:
        await engine.until(lambda _: ceo.sidecar.pid and not ceo.users)
        uses = ceo.uses
        await asyncio.sleep(IDLE_SECONDS)
        if ceo.uses == uses:
            await ceo.sidecar.close()
