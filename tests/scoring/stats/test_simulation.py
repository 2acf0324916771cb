"""A short, seeded version of benchmarks/verdicts.py."""

import numpy as np
import pytest

from bakeoff.scoring.stats.paired import permutation_p
from benchmarks import verdicts


@pytest.mark.parametrize(
    ("cases", "way"), [(30, verdicts.fixed), (200, verdicts.until_decided), (80, verdicts.extended)]
)
@pytest.mark.parametrize("world", verdicts.EQUALS)
def test_equal_contenders_rarely_get_a_verdict(world, cases, way):
    assert verdicts.rate(verdicts.EQUALS[world], cases, 100, way) <= 0.05


def test_the_simulation_catches_peeking_with_the_fixed_test():
    def peeking(scores):
        return any(verdicts.fixed(scores[:, :n]) for n in range(20, 401, 20))

    assert verdicts.rate(verdicts.duel(0), 400, 100, peeking) > 0.1


def test_the_permutation_test_alone_would_be_fooled_by_a_steady_and_an_erratic_contender():
    def unguarded(scores):
        [gaps] = verdicts.gaps_of(scores)
        return permutation_p(gaps[np.nonzero(gaps)]) < 0.05

    assert verdicts.rate(verdicts.steady_and_erratic, 10, 200, unguarded) > 0.15
    assert verdicts.rate(verdicts.steady_and_erratic, 10, 200, verdicts.fixed) <= 0.05


@pytest.mark.parametrize("way", [verdicts.fixed, verdicts.until_decided, verdicts.extended])
def test_a_real_gap_is_found(way):
    assert verdicts.rate(verdicts.duel(0.15), 400, 20, way) >= 0.9


def test_a_15_point_gap_at_30_percent_disagreement_is_settled_within_150_cases():
    cases, right = verdicts.cases_to_settle(0.15, 40)
    assert cases < 150 and right == 1


@pytest.mark.parametrize("rules", [verdicts.FIXED, verdicts.UNTIL_DECIDED])
@pytest.mark.parametrize("name", ["20 of 10 cases", "30 of 1 to 100"])
def test_equals_that_differ_by_group_get_a_verdict_only_if_the_group_is_not_named(name, rules):
    world, groups = verdicts.GROUPED[name]
    assert verdicts.rate(world, len(groups), 100, verdicts.fixed) > 0.12
    assert verdicts.rate(world, len(groups), 100, verdicts.grouped(groups, rules)) <= 0.05


def test_errors_that_hide_failures_give_a_verdict_only_if_they_are_left_out():
    assert verdicts.rate(verdicts.hidden_failures, 300, 200, verdicts.errors_left_out) > 0.3
    assert verdicts.rate(verdicts.hidden_failures, 300, 200, verdicts.errors_counted) <= 0.05


def test_rare_huge_values_give_no_verdict_where_each_is_cheaper_as_often():
    assert verdicts.rate(verdicts.runaway(equal_means=False), 30, 100, verdicts.cheaper) <= 0.05


def test_a_projection_is_about_an_even_chance():
    assert 0.35 < verdicts.projection_comes_true(100) < 0.65
