"""The few distribution functions that verdicts need. scipy would add a second to every start."""

import functools
import math
from collections.abc import Callable

ALPHA = 0.05
Z = 1.959963984540054
"""The normal quantile that leaves ALPHA in the two tails."""


def edge(holds: Callable[[float], bool], inside: float, outside: float, steps: int = 50) -> float:
    """Where a condition that is true at `inside` stops being true, on the way to `outside`."""
    if holds(outside):
        return outside
    for _ in range(steps):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return outside


def beta_below(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function."""
    if x <= 0 or x >= 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - beta_below(1 - x, b, a)
    # Its continued fraction, from the bottom up. On this side of the mean it settles within √(a + b) levels.
    fraction = 1.0
    for m in range(30 + 2 * math.isqrt(int(a + b)), -1, -1):
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        fraction = 1 + odd / (1 + even / fraction)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * fraction)


@functools.lru_cache(maxsize=4096)
def t_critical(freedom: float) -> float:
    """The quantile of Student's t that leaves ALPHA in the two tails, for at least 1 degree of freedom."""
    return edge(lambda t: beta_below(freedom / (freedom + t * t), freedom / 2, 0.5) > ALPHA, Z, 13)
