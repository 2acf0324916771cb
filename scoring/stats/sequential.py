"""A paired test that stays valid however often it is checked, and the rule that uses it to stop a run early.

Between equal contenders, the e-value of `betting` ever reaches 20 in at most one run of 20 (Ville's inequality). For
right-or-wrong scores it is the beta-mixture e-value on the discordant pairs.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from bakeoff.scoring.stats.betting import log_e_value, log_growth, plausible_means, strategies
from bakeoff.scoring.stats.intervals import ALPHA, Values, find_boundary
from bakeoff.scoring.stats.paired import differences, mean_gap

_BLOCK = 64
"""Cases are processed in blocks small enough that no strategy's wealth overflows a float within one."""
_MOST_CASES = 1_000_000


class EProcess:
    """The running e-value for one pair of contenders. All wealth is kept as its logarithm."""

    def __init__(self) -> None:
        self._wealth = np.log(strategies()[1])
        self._lead = 0.0
        self._now = 0.0
        self.peaks = {True: 0.0, False: 0.0}
        """The highest log e-value while the first contender was ahead (True), and while it was not (False)."""

    def add(self, gaps: Values) -> None:
        """Take in the next cases' differences, each from -1 to 1."""
        nonzero = gaps[gaps != 0]
        if not len(nonzero):
            return
        path = np.concatenate([self._bet(nonzero[at : at + _BLOCK]) for at in range(0, len(nonzero), _BLOCK)])
        leads = self._lead + np.cumsum(nonzero)
        for ahead, peak in self.peaks.items():
            self.peaks[ahead] = float(path.max(where=(leads > 0) == ahead, initial=peak))
        self._lead, self._now = float(leads[-1]), float(path[-1])

    def _bet(self, gaps: Values) -> Values:
        """Update the wealth, and return the log e-value after each of these cases."""
        factors = np.cumprod(1 + np.outer(gaps, strategies()[0]), axis=0)
        largest = self._wealth.max()
        path: Values = largest + np.log(factors @ np.exp(self._wealth - largest))
        self._wealth = self._wealth + np.log(factors[-1])
        return path

    @property
    def lead(self) -> float:
        """The sum of the differences."""
        return self._lead if abs(self._lead) > 1e-9 else 0.0

    def p(self, *, at_peak: bool) -> float:
        """One over the current e-value or, with `at_peak`, over its highest while the current leader was ahead."""
        if not self.lead:
            return 1.0
        return math.exp(-max(0.0, self.peaks[self.lead > 0] if at_peak else self._now))


def bonferroni(p: float, pairs: int) -> float:
    return min(1.0, p * pairs)


def sequential_p(gaps: Values, *, bounded: bool, at_peak: bool = False) -> float:
    """The anytime-valid p-value. `gaps` holds each case's difference, in case order, and is not empty."""
    evidence, widest = EProcess(), np.maximum.accumulate(np.abs(gaps))
    # An unbounded score is scaled into [-1, 1] by its largest difference so far.
    evidence.add(gaps if bounded else gaps / np.where(widest > 0, widest, 1))
    return evidence.p(at_peak=at_peak) if mean_gap(gaps) * evidence.lead > 0 else 1.0


def sequential_interval(gaps: Values, *, bounded: bool) -> tuple[float, float] | None:
    """A 95% confidence sequence. For unbounded scores it allows for differences twice as large as any observed."""
    unit = 1.0 if bounded else 2 * float(np.abs(gaps).max())
    if not bounded and (not unit or len(gaps) == 1):
        return None
    low, high = plausible_means(gaps / unit, lambda growths: log_e_value(growths) < -math.log(ALPHA))
    return unit * low, unit * high


def cases_needed(gaps: Values, pairs: int, *, bounded: bool) -> int | None:
    """How many more cases like these would settle the pair. None if there is no gap, or next to none."""
    if not mean_gap(gaps):
        return None
    per_case = log_growth(gaps if bounded else gaps / np.abs(gaps).max()) / len(gaps)

    def undecided_after(log_cases: float) -> bool:
        return log_e_value(per_case * math.exp(log_cases)) < math.log(pairs / ALPHA)

    if undecided_after(math.log(_MOST_CASES)):
        return None
    cases = math.exp(find_boundary(undecided_after, math.log(len(gaps)), math.log(_MOST_CASES), steps=24))
    return max(1, math.ceil(cases) - len(gaps))


class StoppingRule:
    """Names the contender that beats every other, as soon as the cases so far establish it.

    `compare` repeats the same test on a run that has `sequential` and `until_decided`, so cases that finish after the
    stop do not undo the verdict unless they reverse the lead.
    """

    def __init__(self, labels: Sequence[str]) -> None:
        self._labels = list(labels)
        self._evidence = {pair: EProcess() for pair in combinations(labels, 2)}

    def add(self, values: Mapping[str, float | None]) -> None:
        """Take in one finished case: each contender's mean over repeats, from 0 to 1, where higher is better.

        A contender without a value is skipped. Add cases in the run's order, because the order in which they finish
        can depend on who got them right.
        """
        if any(value is not None and not 0 <= value <= 1 for value in values.values()):
            raise ValueError(f"the stopping rule needs scores from 0 to 1, not {dict(values)}")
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
