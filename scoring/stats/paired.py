"""Two contenders on the same cases, when the number of cases was fixed beforehand."""

import math
from collections.abc import Sequence

import numpy as np

from bakeoff.scoring.stats.betting import growth, plausible_means
from bakeoff.scoring.stats.intervals import Values, Z, beta_below, find_boundary, t_critical

_RESAMPLES = 9_999
_ENUMERATED = 14
_RESAMPLED = 500


def differences(a: Values, b: Values) -> Values:
    """Case by case. Two means of the same numbers in another order must come out as a tie."""
    gaps = a - b
    return np.where(np.abs(gaps) <= 1e-12 * np.abs(a), 0.0, gaps)


def mean_gap(gaps: Values) -> float:
    mean = float(gaps.mean())
    return 0.0 if abs(mean) <= 1e-12 * float(np.abs(gaps).mean()) else mean


def paired_p(gaps: Values, *, bounded: bool) -> float:
    """`gaps` holds at least one case's difference. `bounded` says that the scores run from 0 to 1."""
    p = sign_flips(gaps[gaps != 0])
    return max(p, likelihood_p(gaps)) if bounded and len(gaps) > 1 and not _whole(gaps) else p


def paired_interval(gaps: Values, *, bounded: bool) -> tuple[float, float] | None:
    if bounded and _whole(gaps):
        return score_interval(int((gaps > 0).sum()), int((gaps < 0).sum()), len(gaps))
    if len(gaps) == 1:
        return (-1.0, 1.0) if bounded else None
    # Two made-up cases, one each way, keep a few like differences from passing for certainty.
    mean, widest, t = mean_gap(gaps), float(np.abs(gaps).max()), t_critical(len(gaps) - 1)
    reach = t * float(np.append(gaps, (widest, -widest)).std(ddof=1)) / math.sqrt(len(gaps))
    if not bounded:
        return mean - reach, mean + reach
    low, high = plausible_means(gaps, lambda growths: 2 * growths.max() <= t * t)
    return max(-1.0, min(low, mean - reach)), min(1.0, max(high, mean + reach))


def _whole(gaps: Values) -> bool:
    return bool(((gaps == 0) | (np.abs(gaps) == 1)).all())


def likelihood_p(gaps: Values) -> float:
    """From the empirical likelihood ratio, with room for unseen differences of ±1.

    A permutation test takes differences to be symmetric. They are not when a steady contender meets one
    that is mostly a little better and now and then fails outright: until such a failure turns up, the
    permutation test alone would name a winner between equals.
    """
    freedom, statistic = len(gaps) - 1, 2 * max(0.0, float(growth(gaps).max()))
    return beta_below(freedom / (freedom + statistic), freedom / 2, 0.5)


def mcnemar(wins: int, losses: int) -> float:
    """The exact two-sided p."""
    if abs(wins - losses) <= 1:
        return 1.0
    return 2 * beta_below(0.5, max(wins, losses), min(wins, losses) + 1)


def score_interval(wins: int, losses: int, n: int) -> tuple[float, float]:
    """Tango's interval for paired shares, with the continuity correction that McNemar's test has."""

    def plausible(gap: float) -> bool:
        # The share of losses that fits the counts best, were `gap` the truth, solves a quadratic.
        linear = (2 * n - wins + losses) * gap - wins - losses
        lost = (math.sqrt(max(0.0, linear**2 + 8 * n * losses * gap * (1 - gap))) - linear) / (4 * n)
        variance = max(0.0, n * (2 * lost + gap * (1 - gap)))
        return abs(wins - losses - n * gap) - 1 <= Z * math.sqrt(variance)

    seen = (wins - losses) / n
    return find_boundary(plausible, seen, -1.0), find_boundary(plausible, seen, 1.0)


def sign_flips(moved: Values) -> float:
    """The two-sided p of the paired permutation test, given the differences that are not 0."""
    n = len(moved)
    if not n:
        return 1.0
    # Sorted, so that neither the order of the cases nor that of the two contenders changes p.
    sizes = np.sort(np.abs(moved)) / np.abs(moved).max()
    if sizes[0] > 1 - 1e-9:
        return mcnemar(int((moved > 0).sum()), int((moved < 0).sum()))
    seen = abs(float(moved.sum() / np.abs(moved).max()))
    variance = float(np.square(sizes).sum())
    z = seen / math.sqrt(variance)
    # One dominant difference would spoil the normal approximation.
    if n > _RESAMPLED and variance > 10:
        return math.erfc(z / math.sqrt(2))
    totals = np.zeros(1 if n <= _ENUMERATED else _RESAMPLES)
    random = np.random.default_rng(0)
    for start in range(0, n, 7):
        sums = _signed_sums(sizes[start : start + 7])
        if n <= _ENUMERATED:
            totals = np.add.outer(totals, sums).ravel()
        else:
            totals += sums[random.integers(len(sums), size=_RESAMPLES)]
    reached = int((np.abs(totals) >= seen - 1e-9).sum())
    if n <= _ENUMERATED:
        return reached / len(totals)
    # Below what resampling can resolve, Hoeffding's bound still can.
    return min((reached + 1) / (_RESAMPLES + 1), 2 * math.exp(-z * z / 2))


def _signed_sums(sizes: Values) -> Values:
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate((sums + size, sums - size))
    return sums


def holm(ps: Sequence[float]) -> list[float]:
    """Each p, raised so that the chance of any false verdict among them stays at ALPHA."""
    adjusted, floor = [1.0] * len(ps), 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        adjusted[index] = floor = min(1.0, max(floor, (len(ps) - rank) * ps[index]))
    return adjusted
