"""Roles, and the providers of their models."""

import os
import time
from contextlib import suppress

import aiohttp

from factory.api.route import route
from factory.engine.core import Engine
from factory.errors import BadInput, FactoryError
from factory.model.settings import Role
from factory.settings.config import choose_model, provider
from factory.settings.trial import TRIAL_ROLE, Trial, TryProvider, trial_request
from factory.views.roles import roles

_PATIENCE_SECONDS = 90  # a local server may have to load the model first

route("GET", "/roles")(roles)


@route("POST", "/providers/{name}/test")
async def try_provider(engine: Engine, name: str, body: TryProvider) -> Trial:
    """Send one tiny request through the proxy, to see that the address, the key and the model work."""
    role = Role(provider=name, model=body.model or _model_to_try(engine, name))
    await engine.models.require_proof(choose_model(role)[0].base_url)  # first, so that its time is not the provider's
    with engine.models.account(f"trial-{os.urandom(4).hex()}", TRIAL_ROLE, role, allowance=1) as account:
        account.patience = 0  # the person is waiting to hear what the provider says
        model, began = account.route.model, time.monotonic()
        path, request, field = trial_request(account.route.api, model)
        headers = {"authorization": f"Bearer {account.route.token}"}
        if account.route.api == "anthropic-messages":
            headers["anthropic-version"] = "2023-06-01"
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_PATIENCE_SECONDS)) as session,
                session.post(engine.models.proxy.url + path, json=request, headers=headers) as response,
            ):
                reply = await response.text(errors="replace")
            fault = account.trouble or (reply[:500] if response.status >= 300 else "")
            if not fault and f'"{field}"' not in reply:
                fault = f"{name} answers, but not as {account.route.api}. Check its address and format."
        except (TimeoutError, aiohttp.ClientError):
            fault = account.trouble or f"{name} gave no answer within {_PATIENCE_SECONDS} seconds."
    detail = engine.redactor.text(fault) or f"{model} answered in {time.monotonic() - began:.1f} s."
    return Trial(provider=name, model=model, passed=not fault, detail=detail)


def _model_to_try(engine: Engine, name: str) -> str:
    with suppress(FactoryError):  # a mistake in the project's settings does not stop a key being tried
        for role in engine.settings.roles:
            chosen, model = choose_model(engine.settings.role(role))
            if chosen.name == name:
                return model
    if models := provider(name).models:
        return models[0]
    raise BadInput(f"No role uses {name} yet, so name a model to try: factory key test {name} --model MODEL")
