"""What a call costs, in USD."""

import contextlib

from darkcat.reviewers.config import Price, Reviewer
from darkcat.reviewers.model import Usage
from darkcat.reviewers.route import route_of

DEFAULT_MAX_COST = 10.0
DEAREST_KNOWN = Price(input=150, output=600)


def price(reviewer: Reviewer, usage: Usage) -> float | None:
    """None when the price is unknown."""
    if reviewer.price:
        return _at(reviewer.price, usage)
    if reviewer.is_program:
        return None
    import genai_prices

    # Some servers count cached tokens beside the input, not within it, which genai-prices would refuse.
    tokens = genai_prices.Usage(
        input_tokens=max(usage.input_tokens, usage.cache_read_tokens + usage.cache_write_tokens),
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    route = route_of(reviewer)
    # The host's own prices, else the provider's, else those of whoever makes a model with that id.
    for seller in {"provider_api_url": route.url}, {"provider_id": route.provider.price_list or None}, {}:
        with contextlib.suppress(LookupError):
            return float(genai_prices.calc_price(tokens, reviewer.model, **seller).total_price)
    return None


def is_capped(reviewer: Reviewer) -> bool:
    """Programs and servers on this machine are exempt, unless the user gave them a price."""
    return reviewer.price is not None or not (reviewer.is_program or route_of(reviewer).is_loopback)


def charge(reviewer: Reviewer, usage: Usage) -> float:
    """What counts toward the cap."""
    if not is_capped(reviewer):
        return 0.0
    known = price(reviewer, usage)
    return _at(DEAREST_KNOWN, usage) if known is None else known


def worst_case(reviewer: Reviewer, input_tokens: int) -> float:
    """What one call reserves: the longest reply allowed, and all input at the rate for writing to the cache."""
    output_tokens = route_of(reviewer).limits.output
    return max(charge(reviewer, Usage(input_tokens, output_tokens, 0, written)) for written in (0, input_tokens))


def _at(rate: Price, usage: Usage) -> float:
    return (usage.input_tokens * rate.input + usage.output_tokens * rate.output) / 1_000_000
