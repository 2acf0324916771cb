"""A paired test that stays valid however often one looks, and whenever one stops.

Between equal contenders the bettors' pooled wealth ever reaches 20 in at most one run of 20 (Ville's
inequality). For right and wrong answers that wealth is the beta-mixture e-value on the discordant pairs.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from bakeoff.scoring.stats.betting import bettors, growth, plausible_means, pooled
from bakeoff.scoring.stats.intervals import ALPHA, Values, find_boundary
from bakeoff.scoring.stats.paired import differences, mean_gap

_BLOCK = 64
"""Cases at a time: few enough that no bettor's wealth leaves the range of a float within them."""
_MOST_CASES = 1_000_000


class EProcess:
    """The bets on one pair so far. Wealth is kept as its logarithm."""

    def __init__(self) -> None:
        self._wealth = np.log(bettors()[1])
        self._lead = 0.0
        self._now = 0.0
        self.peaks = {True: 0.0, False: 0.0}
        """The most that the pooled wealth has been while the first contender was ahead, and while not."""

    def add(self, gaps: Values) -> None:
        """The next cases' differences, each from -1 to 1."""
        moved = gaps[gaps != 0]
        if not len(moved):
            return
        path = np.concatenate([self._bet(moved[at : at + _BLOCK]) for at in range(0, len(moved), _BLOCK)])
        leads = self._lead + np.cumsum(moved)
        for ahead, peak in self.peaks.items():
            self.peaks[ahead] = float(path.max(where=(leads > 0) == ahead, initial=peak))
        self._lead, self._now = float(leads[-1]), float(path[-1])

    def _bet(self, gaps: Values) -> Values:
        """The pooled wealth after each of these cases."""
        factors = np.cumprod(1 + np.outer(gaps, bettors()[0]), axis=0)
        richest = self._wealth.max()
        path: Values = richest + np.log(factors @ np.exp(self._wealth - richest))
        self._wealth = self._wealth + np.log(factors[-1])
        return path

    @property
    def lead(self) -> float:
        """The sum of the differences."""
        return self._lead if abs(self._lead) > 1e-9 else 0.0

    def p(self, *, at_peak: bool) -> float:
        """One over the wealth now or, `at_peak`, the most it ever was in favour of the one now ahead."""
        if not self.lead:
            return 1.0
        return math.exp(-max(0.0, self.peaks[self.lead > 0] if at_peak else self._now))


def bonferroni(p: float, pairs: int) -> float:
    return min(1.0, p * pairs)


def sequential_p(gaps: Values, *, bounded: bool, at_peak: bool = False) -> float:
    """`gaps` holds at least one case's difference, in the order of the cases."""
    evidence, widest = EProcess(), np.maximum.accumulate(np.abs(gaps))
    # A score without bounds is bet on in units of its widest difference so far.
    evidence.add(gaps if bounded else gaps / np.where(widest > 0, widest, 1))
    return evidence.p(at_peak=at_peak) if mean_gap(gaps) * evidence.lead > 0 else 1.0


def sequential_interval(gaps: Values, *, bounded: bool) -> tuple[float, float] | None:
    """A confidence sequence. Without bounds, it allows for differences twice as wide as any seen."""
    unit = 1.0 if bounded else 2 * float(np.abs(gaps).max())
    if not bounded and (not unit or len(gaps) == 1):
        return None
    low, high = plausible_means(gaps / unit, lambda growths: pooled(growths) < -math.log(ALPHA))
    return unit * low, unit * high


def cases_needed(gaps: Values, pairs: int, *, bounded: bool) -> int | None:
    """How many more cases like these would settle the pair. None if there is no gap, or next to none."""
    if not mean_gap(gaps):
        return None
    per_case = growth(gaps if bounded else gaps / np.abs(gaps).max()) / len(gaps)

    def open_after(log_cases: float) -> bool:
        return pooled(per_case * math.exp(log_cases)) < math.log(pairs / ALPHA)

    if open_after(math.log(_MOST_CASES)):
        return None
    cases = math.exp(find_boundary(open_after, math.log(len(gaps)), math.log(_MOST_CASES), steps=24))
    return max(1, math.ceil(cases) - len(gaps))


class StoppingRule:
    """Names the contender that beats every other, as soon as the cases so far establish it.

    `compare` replays the same test on a run that has `sequential` and `until_decided`, so cases that
    finish after the stop do not undo the verdict unless they turn the lead around.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = list(labels)
        self._evidence = {pair: EProcess() for pair in combinations(labels, 2)}

    def add(self, values: Mapping[str, float | None]) -> None:
        """One finished case: each contender's mean over repeats, from 0 to 1, higher being better.

        A contender without a value sits the case out. Add cases in the run's order: the order in which
        they finish can depend on who got them right.
        """
        if any(value is not None and not 0 <= value <= 1 for value in values.values()):
            raise ValueError(f"the referee needs scores from 0 to 1, not {dict(values)}")
        for (a, b), evidence in self._evidence.items():
            if (ours := values.get(a)) is not None and (theirs := values.get(b)) not in (None, ours):
                evidence.add(differences(np.array([ours], float), np.array([theirs], float)))

    @property
    def leader(self) -> str | None:
        winners = [
            a if evidence.lead > 0 else b
            for (a, b), evidence in self._evidence.items()
            if bonferroni(evidence.p(at_peak=True), len(self._evidence)) < ALPHA
        ]
        return next((label for label in winners if winners.count(label) == len(self._labels) - 1), None)
