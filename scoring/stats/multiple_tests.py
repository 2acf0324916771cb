"""Choosing the fixed-sample or the sequential paired test, and correcting it for the number of pairs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from bakeoff.scoring.stats.groups import Groups, group_means, group_totals, has_groups, robust_margin
from bakeoff.scoring.stats.intervals import ALPHA, Values
from bakeoff.scoring.stats.paired import mean_gap, paired_interval, paired_p, permutation_p
from bakeoff.scoring.stats.sequential import bonferroni, sequential_interval, sequential_p


class Difference(NamedTuple):
    value: float
    low: float | None
    high: float | None
    p: float


class PairedTest(NamedTuple):
    bounded: bool
    """The scores run from 0 to 1."""
    sequential: bool = False
    """The number of cases may have depended on the results."""
    until_decided: bool = False
    """`StoppingRule` may have ended the run, so evidence counts at its peak: later cases must not undo it."""
    graded: bool = False
    """Some cases' scores lie between 0 and 1."""

    def p(self, gaps: Values, groups: Groups | None = None) -> float:
        """The two-sided p-value. `gaps` holds each shared case's difference, in case order, and is not empty."""
        if self.sequential:
            return sequential_p(gaps, bounded=self.bounded, at_peak=self.until_decided, groups=groups)
        if groups is None or not has_groups(groups):
            return paired_p(gaps, bounded=self.bounded)
        # Groups may differ in size, so the lead must hold both with each group counted once and with each case.
        totals, sizes = group_totals(gaps, groups)
        if mean_gap(totals) * mean_gap(totals / sizes) <= 0:
            return 1.0
        return max(paired_p(totals / sizes, bounded=self.bounded), permutation_p(totals[totals != 0]))

    def lead_p(self, gaps: Values, groups: Groups | None = None) -> float:
        """`p` if the first contender leads, and 1 if it does not."""
        return self.p(gaps, groups) if mean_gap(gaps) > 0 else 1.0

    def _interval(self, gaps: Values, groups: Groups | None) -> tuple[float, float] | None:
        units = group_means(gaps, groups)
        if self.sequential:
            ends = sequential_interval(units, bounded=self.bounded)
        else:
            ends = paired_interval(units, bounded=self.bounded, graded=self.graded)
        if ends is None or groups is None or not 1 < len(units) < len(gaps):
            return ends
        # Move the interval for the groups' means to the mean over cases, and cover the cluster-robust one too.
        mean, margin = mean_gap(gaps), robust_margin(*group_totals(gaps, groups))
        shift, limit = mean - mean_gap(units), 1.0 if self.bounded else math.inf
        low, high = min(ends[0] + shift, mean - margin), max(ends[1] + shift, mean + margin)
        return max(-limit, low), min(limit, high)

    def apply(self, gaps: Values, groups: Groups | None = None) -> Difference:
        value, p, ends = mean_gap(gaps), self.p(gaps, groups), self._interval(gaps, groups)
        if ends is None:
            return Difference(value, None, None, p)
        # The interval and p come from different formulas. Where they disagree about 0, p decides.
        low, high = ends
        if p >= ALPHA:
            return Difference(value, min(low, 0.0), max(high, 0.0), p)
        if value > 0:
            return Difference(value, max(low, 0.0), high, p)
        return Difference(value, low, min(high, 0.0), p)

    def adjusted(self, ps: Sequence[float | None]) -> list[float]:
        """Each pair's p-value, corrected for the number of pairs. A pair without cases passes None, and gets 1."""
        if self.sequential:
            # Count every pair, as `StoppingRule` does: it cannot know which ones will have cases.
            return [1.0 if p is None else bonferroni(p, len(ps)) for p in ps]
        corrected = iter(holm([p for p in ps if p is not None]))
        return [1.0 if p is None else next(corrected) for p in ps]


def holm(ps: Sequence[float]) -> list[float]:
    """Holm's correction of these p-values, which keeps the chance of any false verdict among them at ALPHA."""
    adjusted, floor = [1.0] * len(ps), 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        adjusted[index] = floor = min(1.0, max(floor, (len(ps) - rank) * ps[index]))
    return adjusted
