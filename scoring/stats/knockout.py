"""Two ways to find the best of many contenders without running them all on every case.

`Elimination` drops a contender once it is shown to be behind. `Halving` spends a fixed number of trials, and proves
nothing until its pick is tested on cases that took no part in the choice.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np

from bakeoff.core.knockout import field_sizes
from bakeoff.scoring.stats.betting import strategies
from bakeoff.scoring.stats.intervals import ALPHA, Values
from bakeoff.scoring.stats.sequential import Bounds

_HELD_OUT_CASES, _HELD_OUT_TRIALS = 1 / 4, 1 / 6
"""The final test of a halving keeps these shares of the cases and of the budget, whichever is less."""


class Elimination:
    """Drops a contender when a survivor's one-sided e-value against it reaches 20 for each rival that it began with.

    By Ville's inequality each rival ever does that to the best with a chance of at most 5% divided by their number.
    """

    def __init__(self, labels: Sequence[str], began_with: int | None = None) -> None:
        stakes, shares = strategies()
        self.survivors = list(labels)
        self._stakes, start = stakes[stakes > 0], np.log(shares[stakes > 0] / shares[stakes > 0].sum())
        # Of two equals either may be dropped, so two need the threshold of three to keep false winners at 5%.
        self._threshold = max(2, (began_with or len(labels)) - 1) / ALPHA
        size = len(labels)
        self._wealth = np.tile(start, (size, size, 1))
        self._lead, self._alive, self._labels = np.zeros((size, size)), np.ones(size, bool), list(labels)
        self._groups: dict[int, tuple[Values, Values]] = {}

    def add(self, bounds: Mapping[str, Bounds], group: int | None = None) -> list[tuple[str, str]]:
        """Take in the next case, in the planned order. Returns each contender that it drops, with the one ahead of it.

        A missing score counts in favour of the contender that would be dropped.
        """
        least, most = np.array([bounds.get(label, (np.nan, np.nan)) for label in self._labels]).T
        gaps = np.subtract.outer(least, most)
        played = ~np.isnan(gaps) & np.outer(self._alive, self._alive)
        gaps = np.where(played, gaps, 0.0)
        self._lead += gaps
        before, after = np.zeros_like(gaps), gaps
        if group is not None:  # one bet on each group's mean, revised as its cases come in
            totals, sizes = self._groups.get(group, (before, before))
            self._groups[group] = totals + gaps, sizes + played
            before, after = totals / np.maximum(sizes, 1), (totals + gaps) / np.maximum(sizes + played, 1)
        pairs = np.nonzero(before != after)
        self._wealth[pairs] += np.log(
            (1 + np.outer(after[pairs], self._stakes)) / (1 + np.outer(before[pairs], self._stakes))
        )
        ahead, behind = np.nonzero((after > before) & (self._lead > 0))
        evidence = np.exp(np.minimum(self._wealth[ahead, behind], 100)).sum(axis=1)
        dropped = []
        for at in sorted(np.flatnonzero(evidence >= self._threshold), key=lambda at: -evidence[at]):
            if self._alive[ahead[at]] and self._alive[behind[at]]:
                self._alive[behind[at]] = False
                self.survivors.remove(self._labels[behind[at]])
                dropped.append((self._labels[behind[at]], self._labels[ahead[at]]))
        return dropped


class Halving:
    """Ranks contenders by their mean over all the cases so far."""

    def __init__(self) -> None:
        self._scores: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, bounds: Mapping[str, Bounds]) -> None:
        """A contender that lacks a score gets the case's mean, so that an error is neither a pass nor a failure."""
        known = {label: least for label, (least, most) in bounds.items() if least == most}
        usual = sum(known.values()) / len(known) if known else 0.5
        for label, (least, most) in bounds.items():
            self._scores[label].append(least + (most - least) * usual - usual)

    def ranked(self, labels: Sequence[str]) -> list[str]:
        """Best first. Of equals, the one that was named first."""
        return sorted(labels, key=lambda label: -round(sum(self._scores[label]), 9))


def held_out_cases(cases: int, budget: int) -> int:
    """How many cases to keep back for the final test. `budget` counts one for each contender on each case."""
    return int(min(cases * _HELD_OUT_CASES, budget * _HELD_OUT_TRIALS / 2))


def round_lengths(contenders: int, cases: int, budget: int) -> list[int]:
    """How many new cases each round takes. The rounds share the budget equally, as far as the cases allow."""
    lengths: list[int] = []
    sizes = field_sizes(contenders)
    for at, size in enumerate(sizes):
        share = min(budget / len(sizes[at:]), cases / sum(1 / each for each in sizes[at:]))
        lengths.append(length := int(share / size + 1e-9))
        budget, cases = budget - length * size, cases - length
    return lengths


def with_later_cuts(contenders: int, lengths: Sequence[int], spare: int) -> list[int]:
    """Spends up to `spare` more trials on the same cases, by ending the early rounds later.

    Where cases are scarce and the budget is not, half the field would otherwise drop out on very few of them.
    """
    sizes, ends = field_sizes(contenders), list(accumulate(lengths))

    def stretched(trials: int) -> list[int]:
        """The lengths if each round lasts, where it can, until its contenders have had this many trials."""
        later = [0]
        for at, (size, end) in enumerate(zip(sizes, ends, strict=True)):
            latest = ends[-1] - len(ends[at + 1 :])
            later.append(min(latest, max(end, trials // size, later[-1] + 1)))
        return [end - start for start, end in pairwise(later)]

    def extra(trials: int) -> int:
        return sum(
            size * (new - old) for size, new, old in zip(sizes, stretched(trials), lengths, strict=True)
        )

    return stretched(bisect_right(range(ends[-1] * contenders + 1), spare, key=extra) - 1)
