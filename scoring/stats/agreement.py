"""How well two sets of scores agree, and how well a score predicts success, with 95% intervals."""

import math

import numpy as np
from numpy.typing import NDArray

from bakeoff.scoring.stats.intervals import ALPHA, Estimate, Values, Z, find_boundary

LEVELS = 5
_DRAWS = 4000


def ranks(values: Values) -> Values:
    """Each value's rank, counting from 1. Equal values share their mean rank."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[place], float)


def spearman(a: Values, b: Values) -> Estimate:
    """Spearman's rank correlation, with Bonett and Wright's interval. Undefined if either side is constant."""
    n = len(a)
    if n < 2 or np.ptp(a) == 0 or np.ptp(b) == 0:
        return Estimate()
    rho = float(np.corrcoef(ranks(a), ranks(b))[0, 1])
    if n < 4:
        return Estimate(rho)
    # A perfect match would give an interval of no width, so it gets that of a match with one swap.
    limit = min(1 - 12 / (n**3 - n), 1 - 1e-12)
    centre = max(-limit, min(limit, rho))
    middle, margin = math.atanh(centre), Z * math.sqrt((1 + centre**2 / 2) / (n - 3))
    return Estimate(rho, min(rho, math.tanh(middle - margin)), max(rho, math.tanh(middle + margin)))


def levels(shares: Values) -> NDArray[np.intp]:
    """Scores from 0 to 1, in five bins of equal width. An edge goes to the upper bin, whatever the float error."""
    return np.asarray(np.minimum(np.floor(np.round(shares * LEVELS, 9)) + 1, LEVELS), np.intp)


def cross_table(a: NDArray[np.intp], b: NDArray[np.intp]) -> NDArray[np.intp]:
    """The confusion matrix of two lists of ratings, with `a` in the rows and `b` in the columns."""
    return np.bincount((a - 1) * LEVELS + b - 1, minlength=LEVELS**2).reshape(LEVELS, LEVELS)


def weighted_kappa(a: NDArray[np.intp], b: NDArray[np.intp]) -> Estimate:
    """Cohen's kappa with quadratic weights, for ratings from 1 to 5. Undefined if all ratings are the same.

    The interval is a seeded Bayesian bootstrap. Its prior of one pair, spread over all cells, keeps a few perfect
    matches from looking certain.
    """
    if not len(a) or np.ptp(np.concatenate([a, b])) == 0:
        return Estimate()
    table = cross_table(a, b)
    kappa = float(_kappa(table[None] / len(a))[0])
    draws = np.random.default_rng(0).dirichlet(table.ravel() + 1 / table.size, _DRAWS)
    low, high = np.quantile(_kappa(draws.reshape(-1, LEVELS, LEVELS)), [ALPHA / 2, 1 - ALPHA / 2])
    return Estimate(kappa, min(kappa, float(low)), max(kappa, float(high)))


def _kappa(tables: Values) -> Values:
    weights = np.subtract.outer(np.arange(LEVELS), np.arange(LEVELS)) ** 2
    chance = np.einsum("ti,tj,ij->t", tables.sum(2), tables.sum(1), weights)
    return np.asarray(1 - np.einsum("tij,ij->t", tables, weights) / chance)


def auc(values: Values, success: NDArray[np.bool_]) -> Estimate:
    """The area under the ROC curve: the chance that a success scores above a failure, with ties counting half.

    The interval is Newcombe's score interval, which does not collapse when the two are fully separated.
    """
    wins, losses = int(success.sum()), int((~success).sum())
    if not wins or not losses:
        return Estimate()
    area = float((ranks(values)[success].sum() - wins * (wins + 1) / 2) / (wins * losses))

    def plausible(true: float) -> bool:
        spread = 1 + ((wins + losses) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
        return (area - true) ** 2 <= Z**2 * true * (1 - true) * spread / (wins * losses)

    return Estimate(area, find_boundary(plausible, area, 0), find_boundary(plausible, area, 1))


def roc(values: Values, success: NDArray[np.bool_]) -> list[tuple[float, float]]:
    """The ROC curve: the shares of failures and of successes at or above each value, from the highest down."""
    _, place = np.unique(-values, return_inverse=True)
    wins = np.cumsum(np.bincount(place, success.astype(float)))
    losses = np.cumsum(np.bincount(place, (~success).astype(float)))
    return [(0.0, 0.0), *zip((losses / losses[-1]).tolist(), (wins / wins[-1]).tolist(), strict=True)]
