"""A paired test that stays valid however often it is checked, and the rule that uses it to stop a run early.

Between equal contenders, the e-value of `betting` ever reaches 20 in at most one run of 20 (Ville's inequality). For
right-or-wrong scores it is the beta-mixture e-value on the discordant pairs.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import permutations

import numpy as np

from bakeoff.scoring.stats.betting import log_e_value, log_growth, plausible_means, strategies
from bakeoff.scoring.stats.groups import Groups, RunningMeans, group_means
from bakeoff.scoring.stats.intervals import ALPHA, Values, find_boundary
from bakeoff.scoring.stats.paired import differences, mean_gap, signs_agree

_BLOCK = 64
"""Cases are processed in blocks small enough that no strategy's wealth overflows a float within one."""
_MOST_CASES = 1_000_000


class EProcess:
    """The running e-value for one pair of contenders. All wealth is kept as its logarithm.

    With groups there is one bet on each group's mean, which is revised as more of the group's cases come in.
    """

    def __init__(self) -> None:
        self._stakes, self._wealth = strategies()[0], np.log(strategies()[1])
        self._means = RunningMeans()
        self._lead = self._lead_in_cases = self._now = 0.0
        self.peaks = {True: 0.0, False: 0.0}
        """The highest log e-value while the first contender was ahead (True), and while it was not (False)."""

    def add(self, gaps: Values, groups: Groups | None = None) -> None:
        """Take in the next cases' differences, each from -1 to 1."""
        self._lead_in_cases += float(gaps.sum())
        before, after = (np.zeros(len(gaps)), gaps) if groups is None else self._means.add(gaps, groups)
        changed = before != after
        if not changed.any():
            return
        before, after = before[changed], after[changed]
        blocks = (slice(at, at + _BLOCK) for at in range(0, len(after), _BLOCK))
        path = np.concatenate([self._bet(before[block], after[block]) for block in blocks])
        leads = self._lead + np.cumsum(after - before)
        for ahead, peak in self.peaks.items():
            self.peaks[ahead] = float(path.max(where=(leads > 0) == ahead, initial=peak))
        self._lead, self._now = float(leads[-1]), float(path[-1])

    def _bet(self, before: Values, after: Values) -> Values:
        """Replace the bets on `before` by bets on `after`, and return the log e-value after each."""
        steps = 1 + np.outer(after, self._stakes)
        if before.any():
            steps /= 1 + np.outer(before, self._stakes)
        factors = np.cumprod(steps, axis=0)
        largest = self._wealth.max()
        path: Values = largest + np.log(factors @ np.exp(self._wealth - largest))
        self._wealth = self._wealth + np.log(factors[-1])
        return path

    @property
    def lead(self) -> float:
        """The sum of the differences. It is 0 if the cases favour one contender, and the groups the other."""
        clear = min(abs(self._lead), abs(self._lead_in_cases)) > 1e-9
        return self._lead if clear and self._lead * self._lead_in_cases > 0 else 0.0

    def p(self, *, at_peak: bool) -> float:
        """One over the current e-value or, with `at_peak`, over its highest while the current leader was ahead."""
        if not self.lead:
            return 1.0
        return math.exp(-max(0.0, self.peaks[self.lead > 0] if at_peak else self._now))


def bonferroni(p: float, pairs: int) -> float:
    return min(1.0, p * pairs)


def sequential_p(
    gaps: Values, *, bounded: bool, at_peak: bool = False, groups: Groups | None = None
) -> float:
    """The anytime-valid p-value. `gaps` holds each case's difference, in case order, and is not empty."""

    def p(scaled: Values, groups: Groups | None = None) -> float:
        evidence = EProcess()
        evidence.add(scaled, groups)
        return evidence.p(at_peak=at_peak) if mean_gap(gaps) * evidence.lead > 0 else 1.0

    if bounded and at_peak:
        return p(gaps, groups)
    units = group_means(gaps, groups)
    if bounded:
        return p(units)
    # An unbounded score is scaled into [-1, 1] by its largest difference so far, and the signs must agree.
    widest = np.maximum.accumulate(np.abs(units))
    return max(p(units / np.where(widest > 0, widest, 1)), p(np.sign(units)))


def sequential_interval(gaps: Values, *, bounded: bool) -> tuple[float, float] | None:
    """A 95% confidence sequence. For unbounded scores it allows for differences twice as large as any observed."""
    unit = 1.0 if bounded else 2 * float(np.abs(gaps).max())
    if not bounded and (not unit or len(gaps) == 1):
        return None
    low, high = plausible_means(gaps / unit, lambda growths: log_e_value(growths) < -math.log(ALPHA))
    return unit * low, unit * high


def cases_needed(gaps: Values, pairs: int, *, bounded: bool) -> int | None:
    """How many more cases give an even chance of settling the pair, if its gap is real. None for next to no gap."""
    if not mean_gap(gaps) or not (bounded or signs_agree(gaps)):
        return None
    tested = [gaps] if bounded else [gaps / np.abs(gaps).max(), np.sign(gaps)]
    per_case = [log_growth(each) / len(gaps) for each in tested]

    def undecided_after(log_cases: float) -> bool:
        return min(log_e_value(each * math.exp(log_cases)) for each in per_case) < math.log(pairs / ALPHA)

    if undecided_after(math.log(_MOST_CASES)):
        return None
    cases = math.exp(find_boundary(undecided_after, math.log(len(gaps)), math.log(_MOST_CASES), steps=24))
    return max(1, math.ceil(cases) - len(gaps))


Bounds = tuple[float, float]
"""The least and the most that a contender's mean score on a case can be. They differ if a trial has no score."""


class StoppingRule:
    """Names the contender that beats every other, as soon as the cases so far establish it.

    `compare` repeats the same test on a run that has `sequential` and `until_decided`, so cases that finish after the
    stop do not undo the verdict unless they reverse the lead.
    """

    def __init__(self, labels: Sequence[str], against: str | None = None) -> None:
        """With `against`, only the pairs that include that contender are tested."""
        self._labels = list(labels)
        # Each pair is tested both ways, because missing scores always count against the one that would win.
        self._evidence = {pair: EProcess() for pair in permutations(labels, 2) if against in (None, *pair)}

    def add(self, values: Mapping[str, float | Bounds | None], group: int | None = None) -> None:
        """Take in one finished case: each contender's mean over repeats, from 0 to 1, where higher is better.

        A contender without a value is skipped. Add cases in the run's order, because the order in which they finish
        can depend on who got them right.
        """
        bounds = {
            label: value if isinstance(value, tuple) else (value, value)
            for label, value in values.items()
            if value is not None
        }
        if not all(0 <= least <= most <= 1 for least, most in bounds.values()):
            raise ValueError(f"the stopping rule needs scores from 0 to 1, not {dict(values)}")
        groups = None if group is None else np.array([group])
        for (a, b), evidence in self._evidence.items():
            if a in bounds and b in bounds and (bounds[a][0] != bounds[b][1] or group is not None):
                evidence.add(
                    differences(np.array([bounds[a][0]], float), np.array([bounds[b][1]], float)), groups
                )

    def _winners(self) -> list[str]:
        """The winner of each pair that has one."""
        return [
            a
            for (a, _), evidence in self._evidence.items()
            if evidence.lead > 0 and bonferroni(evidence.p(at_peak=True), len(self._evidence) // 2) < ALPHA
        ]

    @property
    def leader(self) -> str | None:
        winners = self._winners()
        return next((label for label in winners if winners.count(label) == len(self._labels) - 1), None)

    @property
    def all_decided(self) -> bool:
        return 2 * len(self._winners()) == len(self._evidence)
