"""What the engine makes of a provider's answers, without a pi."""

import aiohttp
import pytest

from factory.engine.core import Engine
from factory.model.settings import Role
from factory.scripted.model import Reply, ScriptedModel
from factory.settings.config import change_config


@pytest.fixture
async def ask(project):
    """One request, which the provider meets with these replies. Gives the trouble, and the log's lines."""
    engine = Engine(project)
    await engine.models.proxy.start(project.proxy_socket)

    async def ask(*replies):
        with ScriptedModel(lambda _: replies[len(model.requests) - 1]) as model:
            change_config({"providers.local.base_url": model.base_url("openai-completions")})
            with engine.models.account("R1-T1", "developer", Role(provider="local", model="m")) as account:
                url, headers = f"{engine.models.proxy.url}/chat/completions", {"x-api-key": account.route.token}
                async with aiohttp.request("POST", url, json={"model": "m"}, headers=headers):
                    return account.trouble, [text for (text,) in engine.record.rows("SELECT text FROM events")]

    yield ask
    await engine.models.proxy.close()
    engine.record.database.close()


async def test_a_wait_for_a_busy_provider_is_logged_and_is_no_trouble(ask):
    trouble, log = await ask(Reply("Overloaded", status=529, retry_after=0), Reply("Fine."))
    assert (trouble, log) == ("", ["R1-T1 waits for local, which answers 529: Overloaded"])


async def test_a_request_that_is_too_long_names_the_setting(ask):
    trouble, _ = await ask(Reply("request (5000 tokens) exceeds the available context size", status=400))
    assert "Set context_window under [providers.local]" in trouble
