"""The decision model: what it was asked, what it saved, and a trial of it."""

import os

from factory.api.route import route
from factory.engine.core import Engine
from factory.errors import BadInput
from factory.model.question import Asked
from factory.policy.questions import TRIAL
from factory.settings.config import config_file, load_config
from factory.views.questions import questions, savings

_PATIENCE_SECONDS = 40  # Mouse-1 is reported to take up to 25 when it is cold

route("GET", "/questions")(questions)
route("GET", "/savings")(savings)


@route("POST", "/questions/trial", local=True)
async def try_decision_model(engine: Engine) -> Asked:
    """Put one fixed question to the decision model, through the proxy."""
    if (block := load_config().decision_model) is None:
        raise BadInput(f"There is no decision model to try. Add [decision_model] to {config_file()}.")
    adviser = engine.models.adviser
    return adviser.keep(f"//{os.urandom(8).hex()}", await adviser.ask(block, TRIAL, limit=_PATIENCE_SECONDS))
