"""The rules of a knockout, and a short, seeded version of benchmarks/knockout.py."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.scoring.stats.knockout import Elimination, Halving
from benchmarks import knockout


def test_twelve_contenders_four_points_apart_take_under_half_the_trials():
    found = knockout.simulate(knockout.FIELDS["4 points apart"], knockout.knockout, 15)
    assert found.trials < 0.5 and found.best_dropped == 0


def test_a_quarter_of_the_trials_mostly_picks_the_best():
    found = knockout.simulate(knockout.FIELDS["4 points apart"], knockout.budgeted, 60)
    assert found.trials <= 0.25 and found.best_first >= 0.85


@pytest.mark.parametrize(("groups", "survivors"), [(2, ["a", "b"]), (40, ["a"])])
def test_a_lead_in_a_few_groups_drops_nobody(groups, survivors):
    rule = Elimination(["a", "b"])
    for place in range(40):
        rule.add({"a": (1, 1), "b": (0, 0)}, place % groups)
    assert rule.survivors == survivors


def test_an_error_is_not_a_zero_in_a_halving():
    rule = Halving()
    rule.add({"wrong": (0, 0), "error": (0, 1), "right": (1, 1)})
    assert rule.ranked(["wrong", "error", "right"]) == ["right", "error", "wrong"]


@settings(max_examples=20)
@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), max_size=10))
def test_a_contender_that_is_never_behind_survives(cases):
    rule = Elimination(["a", "b", "best"])
    for a, b in cases * 5:
        rule.add({"a": (a, a), "b": (b, b), "best": (max(a, b),) * 2})
    assert "best" in rule.survivors
