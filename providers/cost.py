"""What a call cost, in US dollars."""

from collections.abc import Callable
from functools import partial

from bakeoff.core.experiment import Price
from bakeoff.core.model import Usage

Pricer = Callable[[Usage], float | None]


def pricer(model: str, billed_at: str | None, own: Price | None) -> Pricer:
    if own:
        return partial(_at_price, own)
    if billed_at is None:
        return lambda _: 0.0
    # Looking the model up now loads the table before the run, not during its first call.
    if _from_table(model, billed_at, Usage(tokens_in=1, tokens_out=1)) is None:
        return lambda _: None
    return partial(_from_table, model, billed_at)


def _at_price(price: Price, usage: Usage) -> float | None:
    if usage.tokens_in is None or usage.tokens_out is None:
        return None
    cached = min(usage.tokens_cached or 0, usage.tokens_in)
    cached_price = price.input if price.cached_input is None else price.cached_input
    fresh = usage.tokens_in - cached
    return (fresh * price.input + cached * cached_price + usage.tokens_out * price.output) / 1e6


def _from_table(model: str, url: str, usage: Usage) -> float | None:
    import genai_prices

    if usage.tokens_in is None or usage.tokens_out is None:
        return None
    tokens = genai_prices.Usage(
        input_tokens=usage.tokens_in,
        output_tokens=usage.tokens_out,
        cache_read_tokens=min(usage.tokens_cached or 0, usage.tokens_in),
    )
    try:
        # By URL: by name alone, a self-hosted model would be priced as its maker's cloud.
        return float(genai_prices.calc_price(tokens, model, provider_api_url=url).total_price)
    except LookupError:
        return None
