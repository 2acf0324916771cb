"""Spearman, kappa and AUC against scipy and scikit-learn, and their intervals against simulations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, spearmanr
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from bakeoff.scoring.stats.agreement import auc, levels, roc, spearman, weighted_kappa

PAIRS = st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=1, max_size=30)


@given(PAIRS)
def test_each_figure_is_the_libraries_or_undefined_and_lies_in_its_interval(pairs):
    a, b = np.array(pairs).T
    won = b > 3
    figures = [
        (
            spearman(a, b),
            len(set(a)) > 1 < len(set(b)) and spearmanr(a, b).statistic,
            len(set(a)) > 1 < len(set(b)),
        ),
        (weighted_kappa(a, b), len({*a, *b}) > 1 and kappa(a, b), len({*a, *b}) > 1),
        (auc(a, won), len(set(won)) > 1 and roc_auc_score(won, a), len(set(won)) > 1),
    ]
    for ours, theirs, defined in figures:
        assert ours.value == (pytest.approx(theirs) if defined else None)
        assert ours.low is None or (ours.low <= ours.value <= ours.high and ours.low < ours.high)
    if len(set(won)) > 1:
        across, up = zip(*roc(a, won), strict=True)
        assert np.trapezoid(up, across) == pytest.approx(auc(a, won).value)


def kappa(a, b):
    return cohen_kappa_score(a, b, labels=[1, 2, 3, 4, 5], weights="quadratic")


def test_scores_fall_into_five_bins_of_equal_width_and_ratings_keep_their_level():
    assert levels(np.array([0.19, 0.2, 0.39, 0.6 - 1e-15, 0.82])).tolist() == [1, 2, 2, 4, 5]
    assert levels(np.array([0, 0.25, 0.5, 0.75, 1])).tolist() == [1, 2, 3, 4, 5]


def test_a_few_perfect_matches_do_not_look_certain():
    same = np.array([1, 2, 4, 5])
    assert (
        max(each.low for each in (spearman(same, same), weighted_kappa(same, same), auc(same, same > 3)))
        < 0.5
    )


def test_the_intervals_hold_the_truth_about_as_often_as_they_claim():
    random = np.random.default_rng(1)

    def sample(n):
        a, b = random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], n).T
        won = np.arange(n) % 3 == 0
        return spearman(a, b), weighted_kappa(levels(norm.cdf(a)), levels(norm.cdf(b))), auc(a + won, won)

    truths = [estimate.value for estimate in sample(50_000)]
    held = [
        [each.low <= truth <= each.high for each, truth in zip(sample(30), truths, strict=True)]
        for _ in range(150)
    ]
    assert all(0.9 <= share <= 0.995 for share in np.mean(held, 0)), np.mean(held, 0)
