"""What holds for any scores."""

import math
from collections import Counter
from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.scoring.stats.intervals import mean_of
from bakeoff.scoring.stats.multiple_tests import PairedTest
from bakeoff.scoring.stats.paired import differences, score_interval
from bakeoff.scoring.stats.repeats import majority_vote
from bakeoff.scoring.stats.sequential import StoppingRule, cases_needed

FIXED, SEQUENTIAL = PairedTest(bounded=True), PairedTest(bounded=True, sequential=True)
any_gaps = st.one_of(
    st.lists(each, min_size=1, max_size=40)
    for each in (
        st.sampled_from([1.0, 1.0, 0.0, -1.0]),
        st.sampled_from([1 / 3, 2 / 3, 0, -1 / 3]),
        st.floats(-1, 1),
    )
).map(lambda gaps: np.array(gaps, float))
any_rules = st.builds(PairedTest, st.booleans(), st.booleans(), st.booleans())


@given(any_gaps, any_rules)
def test_an_interval_holds_its_difference_and_agrees_with_p(gaps, test):
    value, low, high, p = test.apply(gaps)
    assert value == pytest.approx(gaps.mean(), abs=1e-9) and 0 < p <= 1
    if low is not None:
        assert low - 1e-12 <= value <= high + 1e-12
        assert low <= 0 <= high if p >= 0.05 else not low < 0 < high
        assert not test.bounded or -1 <= low <= high <= 1


@given(any_gaps, any_rules)
def test_swapping_the_contenders_mirrors_the_result(gaps, test):
    ours, theirs = test.apply(gaps), test.apply(-gaps)
    assert ours.p == pytest.approx(theirs.p)
    assert ours.low is None or ours[:3] == pytest.approx((-theirs.value, -theirs.high, -theirs.low), abs=1e-4)


@given(any_gaps, st.sampled_from([FIXED, SEQUENTIAL]))
def test_the_order_of_cases_does_not_matter_without_a_stopping_rule(gaps, test):
    assert test.p(gaps) == pytest.approx(test.p(gaps[::-1]))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30), any_rules)
def test_a_contender_ties_with_itself(scores, test):
    own = np.array(scores)
    result = test.apply(differences(own, own))
    assert (result.value, result.p) == (0, 1)
    value, low, high = mean_of(own, bounded=True)
    assert -1e-12 <= low <= value + 1e-12 and value - 1e-12 <= high <= 1 + 1e-12


def test_float_noise_is_no_difference():
    assert not differences(np.full(9, (0.1 + 0.2) + 0.3), np.full(9, 0.1 + (0.2 + 0.3))).any()


def test_six_disagreements_one_way_are_the_fewest_that_settle_anything():
    assert FIXED.p(np.ones(5)) > 0.05 > FIXED.p(np.ones(6))


def test_overwhelming_evidence_neither_overflows_nor_is_capped_by_resampling():
    assert SEQUENTIAL.p(np.ones(5_000)) < 1e-100
    assert SEQUENTIAL.p(np.repeat([1.0, -1.0], [3_000, 3_001])) == 1
    assert PairedTest(bounded=False).p(np.linspace(1, 2, 100)) < 1e-12


@pytest.mark.parametrize("n", [5, 30])
def test_the_paired_interval_covers_the_truth_in_95_percent_of_all_outcomes(n):
    ends = {(w, k): score_interval(w, k, n) for w in range(n + 1) for k in range(n + 1 - w)}
    for win, loss in [(0.15, 0.15), (0.225, 0.075), (0.05, 0.001), (0.5, 0.45), (0.9, 0.02), (0.02, 0.3)]:
        covered = sum(
            math.comb(n, w) * math.comb(n - w, k) * win**w * loss**k * (1 - win - loss) ** (n - w - k)
            for (w, k), (low, high) in ends.items()
            if low <= win - loss <= high
        )
        assert covered >= 0.95


@pytest.mark.parametrize("test", [FIXED, SEQUENTIAL])
def test_graded_intervals_cover_the_truth_when_differences_are_lopsided(test):
    random = np.random.default_rng(0)
    results = [test.apply(np.where(random.random(20) < 0.05, -0.8, 0.2)) for _ in range(40)]
    assert fmean(each.low <= 0.15 <= each.high for each in results) >= 0.95


@pytest.mark.parametrize("pairs", [1, 6])
@pytest.mark.parametrize("pattern", [[1, 1, -1, 0, 0], [0.3, 0.1, -0.2, 0.2]])
def test_the_cases_needed_are_those_after_which_more_of_the_same_would_settle_it(pattern, pairs):
    gaps = np.array(pattern, float)
    rounds = cases_needed(gaps, pairs, bounded=True) / len(gaps) + 1
    enough, too_few = (np.tile(gaps, times) for times in (math.ceil(rounds), math.ceil(rounds) - 2))
    assert SEQUENTIAL.p(enough) * pairs < 0.05 <= SEQUENTIAL.p(too_few) * pairs


def test_no_number_of_cases_settles_no_gap():
    assert cases_needed(np.array([1.0, -1.0, 0.0]), 1, bounded=True) is None
    assert cases_needed(np.repeat([1.0, -1.0], [5_001, 5_000]), 1, bounded=True) is None


@given(st.lists(st.sampled_from(["7", "7", "8", "9", "10", None]), min_size=1, max_size=9), st.data())
def test_the_majority_vote_is_the_mean_over_every_choice_of_attempts(answers, data):
    k = data.draw(st.integers(1, len(answers)))

    def score(chosen):
        votes = Counter(filter(None, chosen))
        tied = [answer for answer in votes if votes[answer] == max(votes.values())]
        return ("7" in tied) / len(tied) if tied else 0

    ballots = [(answer, float(answer == "7")) for answer in answers]
    assert majority_vote(ballots, k) == pytest.approx(fmean(map(score, combinations(answers, k))), abs=1e-6)


def test_the_stopping_rule_waits_until_one_contender_beats_every_other():
    stopping_rule = StoppingRule(["a", "b", "c"])
    for _ in range(30):
        stopping_rule.add({"a": 1, "b": 1, "c": 0})
    assert stopping_rule.leader is None
    for _ in range(9):
        stopping_rule.add({"a": 0, "b": 1})
    assert stopping_rule.leader is None
    stopping_rule.add({"a": 0, "b": 1, "c": None})
    assert stopping_rule.leader == "b"


def test_a_lone_contender_never_leads_and_scores_must_be_shares():
    stopping_rule = StoppingRule(["a"])
    stopping_rule.add({"a": 1})
    assert stopping_rule.leader is None
    with pytest.raises(ValueError, match="from 0 to 1"):
        stopping_rule.add({"a": 7})
