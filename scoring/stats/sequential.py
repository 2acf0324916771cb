"""A paired test that stays valid however often one looks, and whenever one stops.

Bettors each stake a fixed share of their wealth on every case's difference, half of them on either
contender. Between equal contenders no bet gains on average, so by Ville's inequality the bettors' mean
wealth ever reaches 20 in at most one run of 20. For right and wrong answers that wealth is the
beta-mixture e-value on the discordant pairs; for other scores from 0 to 1 the same bets still hold.
"""

import functools
import math

import numpy as np

from bakeoff.scoring.stats.distributions import ALPHA, edge
from bakeoff.scoring.stats.intervals import Values
from bakeoff.scoring.stats.paired import Difference, mean_gap

_BETTORS = 128
_BLOCK = 256
_LEVELS = 65
_MOST_CASES = 1_000_000


@functools.cache
def _bettors() -> tuple[Values, Values]:
    """Stakes from -1 to 1, and starting wealth. Gauss's nodes make the mixture the uniform one."""
    stakes, weights = np.polynomial.legendre.leggauss(_BETTORS)
    return stakes, weights / 2


class Evidence:
    """The bets on one pair so far. Wealth is kept as its logarithm."""

    def __init__(self) -> None:
        self._wealth = np.log(_bettors()[1])
        self._lead = 0.0
        self._now = 0.0
        self._peaks = {True: 0.0, False: 0.0}

    def add(self, gaps: Values) -> None:
        """The next cases' differences, each from -1 to 1."""
        moved = gaps[gaps != 0]
        for start in range(0, len(moved), _BLOCK):
            block = moved[start : start + _BLOCK]
            richest = self._wealth.max()
            growth = np.cumprod(1 + np.outer(block, _bettors()[0]), axis=0)
            path = richest + np.log(growth @ np.exp(self._wealth - richest))
            leads = self._lead + np.cumsum(block)
            for ahead in (True, False):
                self._peaks[ahead] = float(path.max(where=(leads > 0) == ahead, initial=self._peaks[ahead]))
            self._wealth = self._wealth + _log_growth(*np.unique(block, return_counts=True))
            self._lead, self._now = float(leads[-1]), float(path[-1])

    @property
    def lead(self) -> float:
        """The sum of the differences."""
        return self._lead if abs(self._lead) > 1e-9 else 0.0

    def p(self, *, at_peak: bool) -> float:
        """One over the wealth now or, `at_peak`, the most it ever was in favour of the one now ahead."""
        if not self.lead:
            return 1.0
        return math.exp(-max(0.0, self._peaks[self.lead > 0] if at_peak else self._now))


def bonferroni(p: float, pairs: int) -> float:
    return min(1.0, p * pairs)


def sequential_test(gaps: Values, *, bounded: bool, at_peak: bool = False) -> Difference:
    """`gaps` holds at least one case's difference, in the order of the cases."""
    evidence, mean = Evidence(), mean_gap(gaps)
    widest = np.maximum.accumulate(np.abs(gaps))
    # A score without bounds is bet on in units of its widest difference so far.
    evidence.add(gaps if bounded else gaps / np.where(widest > 0, widest, 1))
    p = evidence.p(at_peak=at_peak) if mean * evidence.lead > 0 else 1.0
    if bounded:
        return Difference(mean, *_confidence_sequence(gaps), p).reconciled()
    if not (unit := float(widest[-1])) or len(gaps) == 1:
        return Difference(mean, None, None, p)
    low, high = _confidence_sequence(gaps / (2 * unit))
    return Difference(mean, 2 * unit * low, 2 * unit * high, p).reconciled()


def cases_needed(gaps: Values, pairs: int, *, bounded: bool) -> int | None:
    """How many more cases like these would settle the pair. None if there is no gap, or next to none."""
    if not mean_gap(gaps):
        return None
    per_case = _log_growth(*_levels(gaps if bounded else gaps / np.abs(gaps).max())) / len(gaps)

    def open_after(log_cases: float) -> bool:
        return _mixed(per_case * math.exp(log_cases)) < math.log(pairs / ALPHA)

    if open_after(math.log(_MOST_CASES)):
        return None
    cases = math.exp(edge(open_after, math.log(len(gaps)), math.log(_MOST_CASES), steps=24))
    return max(1, math.ceil(cases) - len(gaps))


def _confidence_sequence(gaps: Values) -> tuple[float, float]:
    """The mean differences against which the bettors have not yet grown rich."""
    values, counts = _levels(gaps)
    stakes = _bettors()[0]

    def plausible(mean: float) -> bool:
        # No stake may be so large that the worst possible case would ruin its bettor.
        room = np.maximum(1 + np.sign(stakes) * mean, 1e-12)
        return _mixed(counts @ np.log1p(np.outer(values - mean, stakes / room))) < -math.log(ALPHA)

    seen = float(gaps.mean())
    return edge(plausible, seen, -1.0, steps=20), edge(plausible, seen, 1.0, steps=20)


def _levels(gaps: Values) -> tuple[Values, Values]:
    """The distinct values and their counts. Many are spread over a few, which can only weaken evidence."""
    values, counts = np.unique(gaps, return_counts=True)
    if len(values) <= _LEVELS:
        return values, counts.astype(float)
    levels = np.linspace(values[0], values[-1], _LEVELS)
    place = np.interp(gaps, levels, np.arange(_LEVELS))
    below = np.minimum(place.astype(int), _LEVELS - 2)
    upper = place - below
    spread = np.bincount(below, 1 - upper, _LEVELS) + np.bincount(below + 1, upper, _LEVELS)
    return levels, spread.astype(float)


def _log_growth(values: Values, counts: np.ndarray) -> Values:
    growth: Values = counts @ np.log1p(np.outer(values, _bettors()[0]))
    return growth


def _mixed(log_growth: Values) -> float:
    most = float(log_growth.max())
    return most + math.log(float(_bettors()[1] @ np.exp(log_growth - most)))
