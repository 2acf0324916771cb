"""Choosing the fixed-sample or the sequential paired test, and correcting it for the number of pairs."""

from collections.abc import Sequence
from typing import NamedTuple

from bakeoff.scoring.stats.intervals import ALPHA, Values
from bakeoff.scoring.stats.paired import mean_gap, paired_interval, paired_p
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

    def p(self, gaps: Values) -> float:
        """The two-sided p-value. `gaps` holds each shared case's difference, in case order, and is not empty."""
        if self.sequential:
            return sequential_p(gaps, bounded=self.bounded, at_peak=self.until_decided)
        return paired_p(gaps, bounded=self.bounded)

    def apply(self, gaps: Values) -> Difference:
        value, p = mean_gap(gaps), self.p(gaps)
        ends = (sequential_interval if self.sequential else paired_interval)(gaps, bounded=self.bounded)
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
