import pytest

from factory.agents.pi.model import describe
from factory.model.agent import ModelRoute
from factory.settings.well_known import WELL_KNOWN


def described(provider, api, model, **more):
    return describe(ModelRoute(provider=provider, api=api, model=model, token="made-up", **more), "")[0]


@pytest.mark.parametrize("name", WELL_KNOWN)
def test_pi_knows_every_suggested_model_at_the_address_that_we_use(name):
    known = WELL_KNOWN[name]
    for model in known.models:
        assert known.base_url.removeprefix(described(name, known.api, model)["baseUrl"]) in ("", "/v1")


def test_no_provider_is_invited_to_answer_with_another_model():
    assert not described("anthropic", "anthropic-messages", "claude-fable-5")["compat"]["allowedFallbackModels"]


def test_a_model_known_in_another_format_keeps_its_limits_and_loses_its_quirks():
    model = described("work", "openai-completions", "anthropic/claude-sonnet-5.6", upstream="https://openrouter.ai/v1")
    assert (model["api"], model["contextWindow"]) == ("openai-completions", 1_000_000)
    assert model["thinkingLevelMap"]["off"] is None and "forceAdaptiveThinking" not in model["compat"]
