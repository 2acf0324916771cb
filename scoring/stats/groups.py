"""Cases that come in groups, such as variants of one problem. The groups are then the sample, not the cases."""

import math

import numpy as np
from numpy.typing import NDArray

from bakeoff.scoring.stats.intervals import Estimate, Values, Z, t_critical, wilson

Groups = NDArray[np.intp]
"""Each case's group, as a number from 0."""


def has_groups(groups: Groups | None) -> bool:
    """Whether any two of these cases are in the same group."""
    return groups is not None and len(groups) > 1 and int(np.bincount(groups).max()) > 1


def group_totals(values: Values, groups: Groups) -> tuple[Values, Values]:
    """The sum of the values, and their number, in each group that has any."""
    sizes = np.bincount(groups).astype(float)
    totals: Values = np.bincount(groups, values).astype(float)
    # Values that cancel leave floating-point noise, which must not count as a lead.
    totals = np.where(np.abs(totals) <= 1e-12 * np.bincount(groups, np.abs(values)), 0.0, totals)
    return totals[sizes > 0], sizes[sizes > 0]


def group_means(values: Values, groups: Groups | None) -> Values:
    if groups is None or not has_groups(groups):
        return values
    totals, sizes = group_totals(values, groups)
    return totals / sizes


def robust_margin(totals: Values, sizes: Values) -> float:
    """Half the width of the cluster-robust t interval for the mean over cases. It needs two groups."""
    n, residuals = len(sizes), totals - sizes * totals.sum() / sizes.sum()
    return t_critical(n - 1) * math.sqrt(n / (n - 1) * float(residuals @ residuals)) / float(sizes.sum())


def grouped_mean(values: Values, groups: Groups, *, bounded: bool) -> Estimate:
    """The mean over cases, with an interval that allows for the cases of a group being alike."""
    totals, sizes = group_totals(values, groups)
    mean, margin = float(values.mean()), robust_margin(totals, sizes) if len(sizes) > 1 else None
    if not bounded:
        return Estimate(mean) if margin is None else Estimate(mean, mean - margin, mean + margin)
    # Wilson's interval on the effective number of cases, which lies between those of groups and of cases.
    fewest, spread = float(sizes.sum() ** 2 / (sizes @ sizes)), mean * (1 - mean)
    effective = fewest if margin is None else spread * (Z / max(margin, 1e-9)) ** 2
    return Estimate(mean, *wilson(mean, min(len(values), max(fewest, effective))))


class RunningMeans:
    """The mean of each group so far, for tests that take cases one at a time."""

    def __init__(self) -> None:
        self._groups: dict[int, tuple[float, int]] = {}

    def add(self, values: Values, groups: Groups) -> tuple[Values, Values]:
        """The mean of each case's group before that case, which is 0 for a new group, and after it."""
        before, after = [], []
        for value, group in zip(values.tolist(), groups.tolist(), strict=True):
            total, size = self._groups.get(group, (0.0, 0))
            self._groups[group] = total + value, size + 1
            before.append(total / max(1, size))
            after.append((total + value) / (size + 1))
        return np.array(before), np.array(after)
