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
    """By bisection: the point between `inside` and `outside` at which a condition stops being true."""
    if holds(outside):
        return outside
    for _ in range(steps):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return outside


def beta_cdf(x: float, a: float, b: float) -> float:
    """The regularised incomplete beta function."""
    if x <= 0 or x >= 1:
        return float(x >= 1)
    if x > (a + 1) / (a + b + 2):
        return 1 - beta_cdf(1 - x, b, a)
    # The continued fraction, from the bottom up. On this side of the mean it converges within √(a + b) terms.
    fraction = 1.0
    for m in range(30 + 2 * math.isqrt(int(a + b)), -1, -1):
        even = (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        fraction = 1 + odd / (1 + even / fraction)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * fraction)


@functools.lru_cache(maxsize=4096)
def t_critical(df: float) -> float:
    """The quantile of Student's t that leaves ALPHA in the two tails, for at least 1 degree of freedom."""
    return find_boundary(lambda t: beta_cdf(df / (df + t * t), df / 2, 0.5) > ALPHA, Z, 13)


Values = NDArray[np.float64]


class Estimate(NamedTuple):
    """A value with its 95% interval. A field is None if the sample is too small to give it."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def wilson(share: float, n: float) -> tuple[float, float]:
    weight = Z * Z / n
    middle = (share + weight / 2) / (1 + weight)
    margin = math.sqrt(weight * share * (1 - share) + weight * weight / 4) / (1 + weight)
    return (middle - margin if share > 0 else 0.0), (middle + margin if share < 1 else 1.0)


def mean_of(values: Values, *, bounded: bool) -> Estimate:
    """The mean, with Student's t interval or, for values from 0 to 1, Wilson's.

    Wilson's is safe for graded scores too, since they cannot vary more than right-or-wrong ones.
    """
    n = len(values)
    if not n:
        return Estimate()
    mean = float(values.mean())
    if bounded:
        return Estimate(mean, *wilson(mean, n))
    if n == 1:
        return Estimate(mean)
    margin = t_critical(n - 1) * float(values.std(ddof=1)) / math.sqrt(n)
    return Estimate(mean, mean - margin, mean + margin)


def difference_of(a: Estimate, b: Estimate) -> Estimate:
    """`a` minus `b`, with the interval that Newcombe's method makes of their own two."""
    if a.value is None or b.value is None:
        return Estimate()
    gap = 0.0 if math.isclose(a.value, b.value, rel_tol=1e-12) else a.value - b.value
    if a.low is None or a.high is None or b.low is None or b.high is None:
        return Estimate(gap)
    below, above = (
        math.hypot(a.value - a.low, b.high - b.value),
        math.hypot(a.high - a.value, b.value - b.low),
    )
    return Estimate(gap, gap - below, gap + above)


def unpaired_difference(a: Values, b: Values, *, bounded: bool) -> Estimate:
    """The mean of `a` minus that of `b`, with Newcombe's interval for values from 0 to 1, else Welch's."""
    if not len(a) or not len(b):
        return Estimate()
    mean_a, mean_b = float(a.mean()), float(b.mean())
    gap = 0.0 if math.isclose(mean_a, mean_b, rel_tol=1e-12) else mean_a - mean_b
    if bounded:
        return difference_of(mean_of(a, bounded=True), mean_of(b, bounded=True))
    if min(len(a), len(b)) == 1:
        return Estimate(gap)
    variance_a, variance_b = float(a.var(ddof=1)) / len(a), float(b.var(ddof=1)) / len(b)
    if not (variance := variance_a + variance_b):
        return Estimate(gap, gap, gap)
    df = 1 / ((variance_a / variance) ** 2 / (len(a) - 1) + (variance_b / variance) ** 2 / (len(b) - 1))
    margin = t_critical(df) * math.sqrt(variance)
    return Estimate(gap, gap - margin, gap + margin)
