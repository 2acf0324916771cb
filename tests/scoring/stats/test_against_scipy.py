"""Our statistics give what scipy's and statsmodels' do."""

import math

import numpy as np
import pytest
from scipy import optimize, special, stats
from statsmodels.stats import contingency_tables, multitest, proportion

from bakeoff.scoring.stats.intervals import beta_cdf, mean_of, t_critical, unpaired_difference, wilson
from bakeoff.scoring.stats.multiple_tests import PairedTest, holm
from bakeoff.scoring.stats.paired import likelihood_p, mcnemar, permutation_p, score_interval
from bakeoff.scoring.stats.repeats import pass_all_k, pass_at_k

COUNTS = [(0, 0), (1, 0), (5, 0), (6, 0), (3, 4), (2, 10), (13, 4), (40, 61), (7400, 7700), (3, 900)]


def gaps_of(wins, losses, ties=0):
    return np.repeat([1.0, -1.0, 0.0], [wins, losses, ties])


@pytest.mark.parametrize("a", [0.5, 1, 3.5, 40, 2_000, 50_000])
@pytest.mark.parametrize("b", [0.5, 2, 17, 49_500])
def test_the_incomplete_beta_function(a, b):
    for x in (0, 1e-6, 0.2, 0.5, 0.9999, a / (a + b), 1):
        assert beta_cdf(x, a, b) == pytest.approx(special.betainc(a, b, x), rel=1e-7, abs=1e-250)


@pytest.mark.parametrize("freedom", [1, 2, 3.7, 29, 500, 99_999])
def test_students_t(freedom):
    assert t_critical(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-7)


@pytest.mark.parametrize(("right", "n"), [(0, 1), (1, 1), (0, 30), (9, 10), (15, 30), (30, 30), (700, 1319)])
def test_wilsons_interval(right, n):
    assert wilson(right / n, n) == pytest.approx(proportion.proportion_confint(right, n, method="wilson"))


@pytest.mark.parametrize(("wins", "losses"), COUNTS)
def test_right_and_wrong_answers_get_the_exact_mcnemar_test(wins, losses):
    expected = contingency_tables.mcnemar([[9, wins], [losses, 2]], exact=True).pvalue
    assert mcnemar(wins, losses) == pytest.approx(expected, rel=1e-8)
    assert PairedTest(bounded=True).p(gaps_of(wins, losses, 11)) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(("wins", "losses", "n"), [(8, 2, 30), (3, 9, 40), (50, 30, 500), (4, 1, 9)])
def test_the_paired_interval_ends_where_the_corrected_score_test_rejects(wins, losses, n):
    def z(gap):
        def unlikelihood(lost):
            return -stats.multinomial.logpmf(
                [wins, losses, n - wins - losses], n, [lost + gap, lost, 1 - 2 * lost - gap]
            )

        bounds = (max(0, -gap) + 1e-9, (1 - gap) / 2 - 1e-9)
        lost = optimize.minimize_scalar(unlikelihood, bounds=bounds, options={"xatol": 1e-9}).x
        return (abs(wins - losses - n * gap) - 1) / math.sqrt(n * (2 * lost + gap - gap**2))

    assert [z(end) for end in score_interval(wins, losses, n)] == pytest.approx([1.96, 1.96], abs=1e-3)


@pytest.mark.parametrize(("n", "tolerance"), [(2, 1e-12), (7, 1e-12), (13, 1e-12), (40, 0.02), (600, 0.03)])
def test_the_permutation_test(n, tolerance):
    gaps = np.random.default_rng(n).normal(1.2 / math.sqrt(n), 1, n).round(1) + 0.05
    resamples = math.inf if n < 14 else 9_999
    expected = (
        stats.permutation_test((gaps,), np.sum, permutation_type="samples", n_resamples=resamples, rng=1)
        if n < 100
        else stats.ttest_1samp(gaps, 0)
    )
    assert permutation_p(gaps) == pytest.approx(expected.pvalue, abs=tolerance)


def test_the_likelihood_ratio_is_the_empirical_one_where_the_bounds_do_not_bind():
    from statsmodels.emplike.descriptive import DescStatUV

    gaps = np.random.default_rng(3).choice([-1, -0.5, 0, 0.5, 1], 60, p=[0.15, 0.15, 0.2, 0.25, 0.25])
    statistic = DescStatUV(gaps).test_mean(0.0, result_object=True)[0]
    assert likelihood_p(gaps) == pytest.approx(stats.f.sf(statistic, 1, 59), rel=0.02)


def test_holms_correction():
    ps = [0.03, 0.001, 0.04, 0.5, 0.03, 0.012]
    assert holm(ps) == pytest.approx(multitest.multipletests(ps, method="holm")[1])


def test_intervals_of_unbounded_scores():
    random = np.random.default_rng(0)
    a, b = random.normal(300, 40, 12), random.normal(250, 90, 20)
    assert mean_of(a, bounded=False)[1:] == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    welch = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert unpaired_difference(a, b, bounded=False)[1:] == pytest.approx(welch)


def test_the_paired_interval_of_an_unbounded_score_is_a_little_wider_than_students():
    gaps = np.random.default_rng(0).normal(30, 40, 200)
    ours, theirs = PairedTest(bounded=False).apply(gaps), stats.ttest_1samp(gaps, 0).confidence_interval()
    assert 1 < (ours.high - ours.low) / (theirs.high - theirs.low) < 1.1
    assert (ours.low + ours.high) / 2 == pytest.approx(gaps.mean())


@pytest.mark.parametrize(("right_a", "right_b"), [(9, 4), (0, 0), (10, 14), (3, 14)])
def test_newcombes_interval(right_a, right_b):
    a, b = (np.arange(10) < right_a) * 1.0, (np.arange(14) < right_b) * 1.0
    expected = proportion.confint_proportions_2indep(right_a, 10, right_b, 14, method="newcomb")
    assert unpaired_difference(a, b, bounded=True)[1:] == pytest.approx(expected)


@pytest.mark.parametrize(("wins", "losses"), [(8, 0), (15, 3), (30, 70), (700, 550)])
def test_the_sequential_test_is_the_beta_mixture_on_discordant_pairs(wins, losses):
    log_e = (wins + losses) * math.log(2) + special.betaln(wins + 1, losses + 1)
    p = PairedTest(bounded=True, sequential=True).p(gaps_of(wins, losses, 50))
    assert p == pytest.approx(math.exp(-log_e), rel=1e-3)


@pytest.mark.parametrize(("attempts", "right", "k"), [(3, 2, 2), (10, 0, 3), (10, 10, 10), (2000, 900, 5)])
def test_pass_rates_are_hypergeometric(attempts, right, k):
    drawn = stats.hypergeom(attempts, right, k)
    assert pass_at_k(attempts, right, k) == pytest.approx(drawn.sf(0))
    assert pass_all_k(attempts, right, k) == pytest.approx(drawn.pmf(k))
