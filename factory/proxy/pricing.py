"""What tokens cost: by the person's own prices, else OpenRouter's bill, else the bundled catalogue, else unpriced."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from factory.model.usage import Usage
from factory.proxy.grant import Grant
from factory.proxy.routes import goes_to


async def add_price(usage: Usage, grant: Grant, billed: float | None = None) -> Usage:
    price = grant.prices.get(usage.model)
    # Its price depends on the host that it picks for each request. Elsewhere a `cost` may be in any unit.
    if price is None and billed is not None and goes_to(grant, "openrouter"):
        return replace(usage, cost=billed, prices="openrouter")
    if price is None:
        return await asyncio.to_thread(_look_up, usage, grant)
    cost = (
        usage.input * price.input
        + usage.output * price.output
        + usage.cache_read * (price.input if price.cache_read is None else price.cache_read)
        + usage.cache_write * (price.input if price.cache_write is None else price.cache_write)
    )
    return replace(usage, cost=cost / 1e6, prices="config")


def _look_up(usage: Usage, grant: Grant) -> Usage:
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=usage.input + usage.cache_read + usage.cache_write,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    source = f"genai-prices {genai_prices.__version__}"
    # Never by the model's name alone: the same model costs another price, or nothing, somewhere else.
    with suppress(LookupError, ValueError):
        found = genai_prices.calc_price(tokens, usage.model, provider_api_url=grant.base_url)
        return replace(usage, cost=float(found.total_price), prices=source)
    with suppress(LookupError, ValueError):
        found = genai_prices.calc_price(tokens, usage.model, provider_id=grant.provider)
        if grant.provider == found.provider.id:  # its matching is loose: `openai-local` would get OpenAI's prices
            return replace(usage, cost=float(found.total_price), prices=source)
    return usage
