"""Means with 95% intervals, for one sample and for two unrelated ones."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bakeoff.scoring.stats.distributions import Z, t_critical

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
