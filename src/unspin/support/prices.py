"""What a request to a model used, and what that cost."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

# Dollars a million tokens, for a model whose price is unknown: those of a dear one, so that a budget holds.
ASSUMED_INPUT_PRICE = 15
ASSUMED_OUTPUT_PRICE = 75
_CACHE_READ_SHARE = 0.1
# How many times the list price a fast reply costs, since the list has no such tier. The first fit holds.
_FAST_FACTORS = (("opus-4-6", 6), ("opus-4-7", 6), ("gpt-5-3", 2), ("gpt-5-4", 2), ("gpt-", 2.5), ("", 2))


class Usage(NamedTuple):
    """The tokens of one model request. No counts overlap, but `cache_write` includes `long_cache_write`."""

    model: str = ""
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    long_cache_write: int = 0
    """Tokens cached for an hour, which cost more."""
    cost: float | None = None
    """In dollars, if the host gives it."""
    time: float | None = None
    """When it was made, since prices change. None stands for now."""
    is_fast: bool = False
    """Whether it was answered in a host's fast mode, or at a provider's priority tier."""

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


def cost_of(usage: Usage) -> float | None:
    """The host's own figure, or else the list price in dollars. None if the price is not known.

    The prices are those that `genai-prices` was released with: nothing is fetched. The first call is slow.
    """
    if usage.cost is not None or not usage.tokens:
        return usage.cost or 0.0
    if not usage.model:
        return None
    try:
        import genai_prices
    except ImportError:  # as in the plugin, which has only the standard library
        return None
    counts = genai_prices.Usage(
        input_tokens=usage.tokens - usage.output,
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        cache_write_1h_tokens=min(usage.long_cache_write, usage.cache_write),
    )
    when = datetime.fromtimestamp(usage.time, UTC) if usage.time else None
    # Gateways put a vendor before the name, and Bedrock has names of its own.
    for model, provider in (
        (usage.model.rpartition("/")[2], None),
        (usage.model, "openrouter"),
        (usage.model, "aws"),
    ):
        try:
            price = genai_prices.calc_price(counts, model, provider_id=provider, genai_request_timestamp=when)
            return float(price.total_price) * _factor(usage) or None
        except (LookupError, ValueError):
            continue
    return None


def assumed_cost(usage: Usage) -> float:
    read = usage.input + usage.cache_write + usage.cache_read * _CACHE_READ_SHARE
    return (read * ASSUMED_INPUT_PRICE + usage.output * ASSUMED_OUTPUT_PRICE) / 1e6 * _factor(usage)


def _factor(usage: Usage) -> float:
    name = usage.model.replace(".", "-")
    return next(factor for part, factor in _FAST_FACTORS if part in name) if usage.is_fast else 1


class Spent(NamedTuple):
    """What some requests used together."""

    tokens: int = 0
    """All that was read and written, cached input included."""
    cost: float = 0.0
    """The dollars of the requests whose price is known."""
    assumed_cost: float = 0.0
    """The dollars of the other requests, at the assumed price."""
    unpriced: tuple[str, ...] = ()
    """The models whose price is not known."""


_cached_cost_of = lru_cache(maxsize=1 << 16)(cost_of)


def spent_on(requests: Iterable[Usage]) -> Spent:
    priced = [(usage, _cached_cost_of(usage)) for usage in requests]
    unpriced = [usage for usage, cost in priced if cost is None]
    return Spent(
        sum(usage.tokens for usage, _ in priced),
        sum(cost for _, cost in priced if cost),
        sum(map(assumed_cost, unpriced)),
        tuple(dict.fromkeys(usage.model[:80] or "a model without a name" for usage in unpriced)),
    )
