"""Prices calls in US dollars, and looks up context sizes, with the table of genai-prices."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from bakeoff.core.experiment import Price
from bakeoff.core.model import Usage
from bakeoff.core.network import is_loopback

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

Pricer = Callable[[Usage], float | None]

# These models' weights are not public, so any other server that offers them is a gateway to a paid service.
_CLOSED = re.compile(r"(?:[\w-]+/)?((?P<openai>gpt-[3-9]|o\d\b)|(?P<anthropic>claude-)|(?P<google>gemini-))")


def pricer(model: str, url: str | None, own: Price | None) -> Pricer:
    """`url` is the server's, or None for a model that is known to run on the user's own hardware."""
    if not own and (url is None or is_local(model, url)):
        return lambda _: 0.0
    # Looking the model up now loads the table before the run, not during its first call.
    return partial(_cost, own or _entry(model, url or ""))


def listed_context(model: str, url: str | None) -> int | None:
    """The context size in the price table. None for a local model, whose server decides the size."""
    entry = None if url is None or is_local(model, url) else _entry(model, url)
    return entry.model.context_window if entry else None


def is_local(model: str, url: str) -> bool:
    """Whether the model runs on this machine, and not behind a gateway that does."""
    return is_loopback(url) and not _CLOSED.match(model)


def _entry(model: str, url: str) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    try:
        # The URL is needed: by name alone, a self-hosted model would get the price of its maker's service.
        return calc_price(Usage(), model, provider_api_url=url)
    except LookupError:
        closed = _CLOSED.match(model)
    if not closed:
        return None
    maker = next(name for name, matched in closed.groupdict().items() if matched)
    try:
        return calc_price(Usage(), model.rpartition("/")[2], provider_id=maker)
    except LookupError:
        return None


def _cost(price: "Price | PriceCalculation | None", usage: Usage) -> float | None:
    sent, written = usage.tokens_in, usage.tokens_out
    if price is None or sent is None or written is None:
        return None
    cached = min(usage.tokens_cached or 0, sent)
    stored = min(usage.tokens_stored or 0, sent - cached)
    if isinstance(price, Price):
        parts = [
            (sent - cached - stored, price.input),
            (cached, price.cached_input),
            (stored, price.stored_input),
            (written, price.output),
        ]
        return sum(tokens * (price.input if rate is None else rate) for tokens, rate in parts) / 1e6
    from genai_prices import Usage

    used = Usage(
        input_tokens=sent, output_tokens=written, cache_read_tokens=cached, cache_write_tokens=stored
    )
    return float(price.model.calc_price(used, price.provider).total_price)
