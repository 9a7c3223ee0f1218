"""In the demo, and only there, the engine also serves the scripted model."""

import asyncio

from factory.engine.core import Engine
from factory.paths import config_dir


async def serve(engine: Engine) -> None:
    if not (mark := config_dir() / "demo").exists():
        return
    from factory.demo.sample import point_at
    from factory.demo.script import reply
    from factory.scripted.model import ScriptedModel

    pause = float(mark.read_text())
    with ScriptedModel(lambda request: reply(request, pause)) as model:
        point_at(model.base_url("openai-completions"))
        await asyncio.Event().wait()
