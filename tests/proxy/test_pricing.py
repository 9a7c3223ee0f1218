from factory.model.usage import Price, Usage
from factory.proxy.grant import Grant
from factory.proxy.pricing import add_price


async def test_tokens_that_no_provider_has_billed_are_priced_as_the_decision_model_asks():
    grant = Grant("", "local", "openai-completions", "http://127.0.0.1", "", prices={"m": Price(3, 15)})
    priced = await add_price(Usage(provider="local", model="m", input=1_000_000), grant)
    assert (priced.cost, priced.prices) == (3, "config")
