"""Which test judges the pairs of a field of contenders, allowing for how many there are."""

from collections.abc import Sequence
from typing import NamedTuple

from bakeoff.scoring.stats.intervals import ALPHA, Values
from bakeoff.scoring.stats.paired import holm, mean_gap, paired_interval, paired_p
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
    """A referee may have stopped the run, and what it established then must stand."""

    def p(self, gaps: Values) -> float:
        """`gaps` holds each shared case's difference, in the order of the cases: at least one."""
        if self.sequential:
            return sequential_p(gaps, bounded=self.bounded, at_peak=self.until_decided)
        return paired_p(gaps, bounded=self.bounded)

    def test(self, gaps: Values) -> Difference:
        value, p = mean_gap(gaps), self.p(gaps)
        ends = (sequential_interval if self.sequential else paired_interval)(gaps, bounded=self.bounded)
        if ends is None:
            return Difference(value, None, None, p)
        # The interval comes from another formula than p. On the border, p says whether it holds 0.
        low, high = ends
        if p >= ALPHA:
            return Difference(value, min(low, 0.0), max(high, 0.0), p)
        return (
            Difference(value, max(low, 0.0), high, p)
            if value > 0
            else Difference(value, low, min(high, 0.0), p)
        )

    def adjusted(self, ps: Sequence[float | None]) -> list[float]:
        """Each pair's p, raised for the number of pairs. A pair without cases has None, and gets 1."""
        if self.sequential:
            # A referee cannot know which pairs will have cases, so this allows for all.
            return [1.0 if p is None else bonferroni(p, len(ps)) for p in ps]
        raised = iter(holm([p for p in ps if p is not None]))
        return [1.0 if p is None else next(raised) for p in ps]


Rules = PairedTest
