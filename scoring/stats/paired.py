"""Paired tests and intervals for a number of cases that was fixed in advance. `gaps` are per-case differences."""

import math

import numpy as np

from bakeoff.scoring.stats.betting import log_growth, plausible_means
from bakeoff.scoring.stats.intervals import Values, Z, beta_cdf, find_boundary, t_critical

_RESAMPLES = 9_999
_MAX_EXACT = 14
_MAX_RESAMPLED = 500


def differences(a: Values, b: Values) -> Values:
    """`a - b`, with floating-point noise set to 0, so that the same numbers averaged in another order tie."""
    gaps = a - b
    return np.where(np.abs(gaps) <= 1e-12 * np.abs(a), 0.0, gaps)


def mean_gap(gaps: Values) -> float:
    mean = float(gaps.mean())
    return 0.0 if abs(mean) <= 1e-12 * float(np.abs(gaps).mean()) else mean


def paired_p(gaps: Values, *, bounded: bool) -> float:
    """The two-sided p-value for at least one difference. `bounded` says that the scores run from 0 to 1."""
    p = permutation_p(gaps[gaps != 0])
    if p == 1 or (bounded and _binary(gaps)):
        return p
    if bounded:
        return max(p, likelihood_p(gaps))
    # No test of means holds when a huge value is too rare to have been seen. The sign test does, so it must agree.
    if not signs_agree(gaps):
        return 1.0
    return max(p, likelihood_p(gaps / np.abs(gaps).max()), permutation_p(np.sign(gaps[gaps != 0])))


def signs_agree(gaps: Values) -> bool:
    """Whether the contender with the higher mean is also the higher one on more cases."""
    return mean_gap(gaps) * float(np.sign(gaps).sum()) > 0


def paired_interval(gaps: Values, *, bounded: bool, graded: bool = False) -> tuple[float, float] | None:
    """`graded` says that the scores are not just 0 or 1, which differences that are all 0 cannot show."""
    if bounded and _binary(gaps) and (gaps.any() or not graded):
        return score_interval(int((gaps > 0).sum()), int((gaps < 0).sum()), len(gaps))
    if len(gaps) == 1:
        return (-1.0, 1.0) if bounded else None
    # Add two pseudo-observations, one each way, so that a few similar differences do not look certain.
    mean, widest, t = mean_gap(gaps), float(np.abs(gaps).max()), t_critical(len(gaps) - 1)
    margin = t * float(np.append(gaps, (widest, -widest)).std(ddof=1)) / math.sqrt(len(gaps))
    if not bounded:
        return mean - margin, mean + margin
    low, high = plausible_means(gaps, lambda growths: 2 * growths.max() <= t * t)
    return max(-1.0, min(low, mean - margin)), min(1.0, max(high, mean + margin))


def _binary(gaps: Values) -> bool:
    return bool(((gaps == 0) | (np.abs(gaps) == 1)).all())


def likelihood_p(gaps: Values) -> float:
    """The p-value of an empirical likelihood ratio test that allows for differences of ±1 not yet observed.

    A permutation test assumes symmetric differences. They are not symmetric when a steady contender meets one that is
    usually a little better but sometimes fails outright. Until such a failure is observed, the permutation test alone
    would name a winner between equals.
    """
    df, statistic = len(gaps) - 1, 2 * max(0.0, float(log_growth(gaps).max()))
    return beta_cdf(df / (df + statistic), df / 2, 0.5)


def mcnemar(wins: int, losses: int) -> float:
    """The two-sided p-value of the exact McNemar test."""
    if abs(wins - losses) <= 1:
        return 1.0
    return 2 * beta_cdf(0.5, max(wins, losses), min(wins, losses) + 1)


def score_interval(wins: int, losses: int, n: int) -> tuple[float, float]:
    """Tango's interval for paired shares, with the continuity correction that McNemar's test has."""

    def plausible(gap: float) -> bool:
        # The maximum-likelihood share of losses, if `gap` is the true difference, is a root of a quadratic.
        linear = (2 * n - wins + losses) * gap - wins - losses
        lost = (math.sqrt(max(0.0, linear**2 + 8 * n * losses * gap * (1 - gap))) - linear) / (4 * n)
        variance = max(0.0, n * (2 * lost + gap * (1 - gap)))
        return abs(wins - losses - n * gap) - 1 <= Z * math.sqrt(variance)

    observed = (wins - losses) / n
    return find_boundary(plausible, observed, -1.0), find_boundary(plausible, observed, 1.0)


def permutation_p(nonzero: Values) -> float:
    """The two-sided p-value of the paired permutation (sign-flip) test, given the differences that are not 0."""
    n = len(nonzero)
    if not n:
        return 1.0
    # Sorted, so that neither the order of the cases nor that of the two contenders changes p.
    sizes = np.sort(np.abs(nonzero)) / np.abs(nonzero).max()
    if sizes[0] > 1 - 1e-9:
        return mcnemar(int((nonzero > 0).sum()), int((nonzero < 0).sum()))
    observed = abs(float(nonzero.sum() / np.abs(nonzero).max()))
    variance = float(np.square(sizes).sum())
    z = observed / math.sqrt(variance)
    # One dominant difference would spoil the normal approximation.
    if n > _MAX_RESAMPLED and variance > 10:
        return math.erfc(z / math.sqrt(2))
    totals = np.zeros(1 if n <= _MAX_EXACT else _RESAMPLES)
    random = np.random.default_rng(0)
    for start in range(0, n, 7):
        sums = _signed_sums(sizes[start : start + 7])
        if n <= _MAX_EXACT:
            totals = np.add.outer(totals, sums).ravel()
        else:
            totals += sums[random.integers(len(sums), size=_RESAMPLES)]
    as_extreme = int((np.abs(totals) >= observed - 1e-9).sum())
    if n <= _MAX_EXACT:
        return as_extreme / len(totals)
    # Resampling cannot give a p below 1 / (_RESAMPLES + 1). Hoeffding's bound can.
    return min((as_extreme + 1) / (_RESAMPLES + 1), 2 * math.exp(-z * z / 2))


def _signed_sums(sizes: Values) -> Values:
    sums = np.zeros(1)
    for size in sizes:
        sums = np.concatenate((sums + size, sums - size))
    return sums
