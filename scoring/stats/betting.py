"""Evidence about a mean difference from -1 to 1, as the wealth of bettors.

Each bettor stakes a fixed share of its wealth on every case's difference, half of them on either
contender. Between equal contenders no bet gains on average, however the scores are distributed.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from bakeoff.scoring.stats.intervals import Values, find_boundary

_BETTORS = 128
_LEVELS = 65


@functools.cache
def bettors() -> tuple[Values, Values]:
    """Stakes from -1 to 1, and starting wealth: Fejér's quadrature of the uniform mixture."""
    angles, terms = (np.arange(_BETTORS) + 0.5) * math.pi / _BETTORS, np.arange(1, _BETTORS // 2 + 1)
    series = (np.cos(2 * np.outer(angles, terms)) / (4 * terms**2 - 1)).sum(axis=1)
    return np.cos(angles), (1 - 2 * series) / _BETTORS


def growth(gaps: Values) -> Values:
    """The logarithm of the factor by which these cases multiply each bettor's wealth."""
    values, counts = _levels(gaps)
    logs: Values = counts @ np.log1p(np.outer(values, bettors()[0]))
    return logs


def pooled(growths: Values) -> float:
    """The logarithm of all bettors' wealth together, which began at 1."""
    most = float(growths.max())
    return most + math.log(float(bettors()[1] @ np.exp(growths - most)))


def plausible_means(gaps: Values, plausible: Callable[[Values], bool]) -> tuple[float, float]:
    """The range of the mean differences that stay `plausible`, given the growths of bets against them."""
    values, counts = _levels(gaps)
    stakes = bettors()[0]

    def holds(mean: float) -> bool:
        # No stake may be so large that the worst possible case would ruin its bettor.
        room = np.maximum(1 + np.sign(stakes) * mean, 1e-12)
        return plausible(counts @ np.log1p(np.outer(values - mean, stakes / room)))

    seen = float(gaps.mean())
    return find_boundary(holds, seen, -1.0, steps=18), find_boundary(holds, seen, 1.0, steps=18)


def _levels(gaps: Values) -> tuple[Values, Values]:
    """The distinct values and their counts. Many are spread over a few, which can only weaken evidence."""
    values, counts = np.unique(gaps, return_counts=True)
    if len(values) <= _LEVELS:
        return values, counts.astype(float)
    levels = np.linspace(values[0], values[-1], _LEVELS)
    place = (gaps - values[0]) / (values[-1] - values[0]) * (_LEVELS - 1)
    below = np.minimum(place.astype(int), _LEVELS - 2)
    upper = place - below
    spread = np.bincount(below, 1 - upper, _LEVELS) + np.bincount(below + 1, upper, _LEVELS)
    return levels, spread.astype(float)
