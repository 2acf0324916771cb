"""A betting e-process for the mean of paired differences in [-1, 1]. It stays valid however often it is checked.

It is a mixture of strategies, each of which bets a fixed share of its wealth on every case's difference. Between
equal contenders no strategy gains on average, however the scores are distributed, so the total wealth is an e-value.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from bakeoff.scoring.stats.intervals import Values, find_boundary

_STRATEGIES = 128
_BINS = 65


@functools.cache
def strategies() -> tuple[Values, Values]:
    """Each strategy's stake, from -1 to 1, and its starting wealth: Fejér's quadrature of the uniform mixture."""
    angles, terms = (np.arange(_STRATEGIES) + 0.5) * math.pi / _STRATEGIES, np.arange(1, _STRATEGIES // 2 + 1)
    series = (np.cos(2 * np.outer(angles, terms)) / (4 * terms**2 - 1)).sum(axis=1)
    return np.cos(angles), (1 - 2 * series) / _STRATEGIES


def log_growth(gaps: Values) -> Values:
    """The logarithm of the factor by which these differences multiply each strategy's wealth."""
    values, counts = _histogram(gaps)
    logs: Values = counts @ np.log1p(np.outer(values, strategies()[0]))
    return logs


def log_e_value(growths: Values) -> float:
    """The logarithm of the total wealth of all strategies, which starts at 1, given each one's `log_growth`."""
    most = float(growths.max())
    return most + math.log(float(strategies()[1] @ np.exp(growths - most)))


def plausible_means(gaps: Values, plausible: Callable[[Values], bool]) -> tuple[float, float]:
    """The range of means for which `plausible` accepts the `log_growth` of the bets against that mean."""
    values, counts = _histogram(gaps)
    stakes = strategies()[0]

    def holds(mean: float) -> bool:
        # Scale the stakes, so that even the worst possible difference leaves every strategy some wealth.
        scale = np.maximum(1 + np.sign(stakes) * mean, 1e-12)
        return plausible(counts @ np.log1p(np.outer(values - mean, stakes / scale)))

    observed = float(gaps.mean())
    return find_boundary(holds, observed, -1.0, steps=18), find_boundary(holds, observed, 1.0, steps=18)


def _histogram(gaps: Values) -> tuple[Values, Values]:
    """The distinct values and their counts. Too many are interpolated onto a grid, which only weakens evidence."""
    values, counts = np.unique(gaps, return_counts=True)
    if len(values) <= _BINS:
        return values, counts.astype(float)
    levels = np.linspace(values[0], values[-1], _BINS)
    place = (gaps - values[0]) / (values[-1] - values[0]) * (_BINS - 1)
    below = np.minimum(place.astype(int), _BINS - 2)
    upper = place - below
    spread = np.bincount(below, 1 - upper, _BINS) + np.bincount(below + 1, upper, _BINS)
    return levels, spread.astype(float)
