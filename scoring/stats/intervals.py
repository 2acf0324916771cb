"""Means with 95% intervals, for one sample and for two independent ones.

The few distribution functions that they need are written here: importing scipy takes a second.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05
Z = 1.959963984540054
"""The normal quantile that leaves ALPHA in the two tails."""


def find_boundary(holds: Callable[[float], bool], inside: float, outside: float, steps: int = 50) -> float:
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
    return find_boundary(lambda t: beta_below(freedom / (freedom + t * t), freedom / 2, 0.5) > ALPHA, Z, 13)


Values = NDArray[np.float64]


class Estimate(NamedTuple):
    """None where the sample is too small to tell."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def wilson(share: float, n: int) -> tuple[float, float]:
    weight = Z * Z / n
    middle = (share + weight / 2) / (1 + weight)
    reach = math.sqrt(weight * share * (1 - share) + weight * weight / 4) / (1 + weight)
    return (middle - reach if share > 0 else 0.0), (middle + reach if share < 1 else 1.0)


def mean_of(values: Values, *, bounded: bool) -> Estimate:
    """Wilson's interval for values from 0 to 1, none of which vary more than right and wrong do; else t."""
    n = len(values)
    if not n:
        return Estimate()
    mean = float(values.mean())
    if bounded:
        return Estimate(mean, *wilson(mean, n))
    if n == 1:
        return Estimate(mean)
    reach = t_critical(n - 1) * float(values.std(ddof=1)) / math.sqrt(n)
    return Estimate(mean, mean - reach, mean + reach)


def unpaired_difference(a: Values, b: Values, *, bounded: bool) -> Estimate:
    """The mean of `a` less that of `b`: Newcombe's interval for values from 0 to 1, else Welch's."""
    if not len(a) or not len(b):
        return Estimate()
    mean_a, mean_b = float(a.mean()), float(b.mean())
    gap = 0.0 if math.isclose(mean_a, mean_b, rel_tol=1e-12) else mean_a - mean_b
    if bounded:
        (low_a, high_a), (low_b, high_b) = wilson(mean_a, len(a)), wilson(mean_b, len(b))
        return Estimate(
            gap,
            gap - math.hypot(mean_a - low_a, high_b - mean_b),
            gap + math.hypot(high_a - mean_a, mean_b - low_b),
        )
    if min(len(a), len(b)) == 1:
        return Estimate(gap)
    noise_a, noise_b = float(a.var(ddof=1)) / len(a), float(b.var(ddof=1)) / len(b)
    if not (noise := noise_a + noise_b):
        return Estimate(gap, gap, gap)
    freedom = 1 / ((noise_a / noise) ** 2 / (len(a) - 1) + (noise_b / noise) ** 2 / (len(b) - 1))
    reach = t_critical(freedom) * math.sqrt(noise)
    return Estimate(gap, gap - reach, gap + reach)
