"""Which test judges the pairs of a field of contenders, allowing for how many there are."""

from collections.abc import Sequence
from typing import NamedTuple

from bakeoff.scoring.stats.intervals import Values
from bakeoff.scoring.stats.paired import Difference, holm, paired_test
from bakeoff.scoring.stats.sequential import bonferroni, sequential_test


class Rules(NamedTuple):
    bounded: bool
    """The scores run from 0 to 1."""
    sequential: bool = False
    """The number of cases may have depended on the results."""
    refereed: bool = False
    """A referee may have stopped the run, and what it established then must stand."""

    def test(self, gaps: Values) -> Difference:
        if self.sequential:
            return sequential_test(gaps, bounded=self.bounded, at_peak=self.refereed)
        return paired_test(gaps, bounded=self.bounded)

    def judge(self, pairs: Sequence[Values]) -> list[tuple[Difference, float] | None]:
        """From each pair's differences: its result and adjusted p, or None if it has no cases."""
        results = {place: self.test(gaps) for place, gaps in enumerate(pairs) if len(gaps)}
        ps = [result.p for result in results.values()]
        # A referee cannot know which pairs will have cases, so the sequential test allows for all.
        adjusted = [bonferroni(p, len(pairs)) for p in ps] if self.sequential else holm(ps)
        judged = dict(zip(results, zip(results.values(), adjusted, strict=True), strict=True))
        return [judged.get(place) for place in range(len(pairs))]
