"""Who wins, and how it is said."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.core.errors import UserError
from bakeoff.core.score import Score
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.comparison.tables import details, summary
from bakeoff.scoring.stats.sequential import StoppingRule
from tests.engine.analysis.comparison.staging import duel, stage


def compared(store, results, **fields):
    return compare(store, [stage(store, results, **fields).id])


def test_a_clear_winner_is_named_with_its_margin_and_its_price(store):
    found = compared(store, duel(both=50, only_a=2, only_b=20, neither=28), spend={"b": {"tokens_in": 130}})
    assert found.verdict == "b beats a by 18 points (95%: 9 to 28) for 1.7× the tokens."
    [pair] = found.pairs
    assert (found.leader, pair.verdict, pair.a_higher, pair.b_higher) == ("b", "worse", 2, 20)
    assert pair.difference == pytest.approx(-0.18) and pair.p == pytest.approx(254 / 2**21)
    assert [(each.correct, each.n, each.accuracy) for each in found.contenders] == [
        (52, 100, 0.52),
        (70, 100, 0.7),
    ]


def test_the_json_has_the_promised_fields(store):
    dumped = compared(store, duel(3, 2, 1)).model_dump(mode="json")
    assert dumped["contenders"][0].keys() >= {"contender", "agent", "model", "n", "accuracy", "low", "high"}
    assert dumped["pairs"][0].keys() >= {"a", "b", "difference", "low", "high", "p", "verdict"}
    assert dumped["contenders"][0]["model"] == "ollama:tiny"


def test_a_close_call_says_how_many_cases_would_settle_it_and_they_do(store):
    found = compared(store, duel(both=5, only_a=3, only_b=1, neither=1))
    assert found.leader is None and found.verdict.startswith(
        "Too close to call after 10 cases: a leads b by 20"
    )
    assert f"About {found.cases_needed} more cases would give an even chance of settling it" in found.verdict
    times = found.cases_needed // 10 + 2
    assert compared(store, duel(5 * times, 3 * times, times, times), sequential=True).leader == "a"


def test_a_gap_that_would_do_for_one_pair_is_not_enough_among_several(store):
    results = duel(both=10, only_a=6)
    assert compared(store, results).leader == "a"
    found = compared(store, results | {"c": results["b"]})
    assert found.pairs[0].p < 0.05 < found.pairs[0].p_adjusted
    assert "could be chance with 3 pairs tested" in found.verdict and found.leader is None


def test_the_leader_must_beat_everyone(store):
    results = duel(both=10, only_a=20)
    found = compared(store, results | {"c": [1] * 29 + [0]})
    assert (found.leader, found.closest) == (None, ("a", "c")) and found.verdict.endswith("a does beat b.")
    found = compared(store, results | {"c": [0] * 30})
    assert (found.leader, found.closest) == ("a", ("a", "b")) and found.verdict.endswith("a also beats c.")


def test_errors_are_left_out_and_shown_while_other_endings_are_wrong(store):
    found = compared(store, {"a": [1, "error", "cancelled", "truncated", "limit", "failed"], "b": [1] * 6})
    a = found.standing("a")
    assert (a.n, a.accuracy, a.errors, found.pairs[0].n) == (4, 0.25, 1, 4)
    assert "ended in an error are left out: 1 of a" in found.warnings[0]


def test_a_higher_mean_from_easier_cases_does_not_lead(store):
    found = compared(store, {"a": [1] * 8 + [0] * 2 + ["error"] * 20, "b": [1] * 10 + [0] * 20})
    assert found.standing("a").accuracy > found.standing("b").accuracy
    assert "b leads a by 20 points" in found.verdict


def test_cases_are_the_sample_however_many_repeats_there_are(store):
    found = compared(store, {"a": [(1,) * 20] * 3, "b": [(0,) * 20] * 3})
    assert (found.standing("a").n, found.standing("a").trials, found.pairs[0].p) == (
        3,
        60,
        pytest.approx(0.25),
    )


def test_repeats_give_pass_rates(store):
    [only] = compared(store, {"a": [(1, 0, 1)]}).contenders
    assert only.accuracy == pytest.approx(2 / 3)
    assert only.pass_all_k == pytest.approx({1: 2 / 3, 2: 1 / 3, 3: 0})
    assert only.pass_at_k == pytest.approx({1: 2 / 3, 2: 1, 3: 1})


@pytest.mark.parametrize("sequential", [False, True])
def test_lower_wins_where_lower_is_better_and_nobody_wins_a_plain_count(store, sequential):
    results = {"a": [900 + n for n in range(20)], "b": [400] * 20}
    lower = compared(store, results, score="waste", sequential=sequential)
    assert (lower.leader, lower.pairs[0].verdict, lower.pairs[0].difference) == ("b", "worse", 509.5)
    assert lower.verdict.startswith("b beats a on waste case by case: better on 20 of 20, worse on 0.")
    plain = compared(store, results, score="steps", sequential=sequential)
    assert (plain.leader, plain.pairs[0].verdict, plain.contenders[0].unbeaten) == (None, "no winner", None)


def test_spend_can_be_compared_like_a_score(store):
    run = stage(store, duel(both=10), spend={"a": {"seconds": 3.0}})
    assert compare(store, [run.id], score="seconds").leader == "b"


def test_a_share_outside_0_to_1_is_taken_as_a_plain_number(store):
    found = compared(store, {"a": [4, 5, 3], "b": [1, 2, 2]}, score="quality", sequential=True)
    assert (found.unit, found.standing("a").accuracy) == ("number", 4)


def test_an_earlier_judge_can_be_asked_for(store):
    run = stage(store, {"a": [1]})
    for judge, value in (("ollama:old", 0.25), ("ollama:new", 0.75)):
        store.scores.add(1, [Score(name="quality", value=value, judge=judge)])
    means = [
        compare(store, [run.id], score=name).contenders[0].accuracy
        for name in ("quality", "quality@ollama:old")
    ]
    assert means == [0.75, 0.25]


def test_those_whom_nobody_beats_on_both_quality_and_cost_are_marked(store):
    results = {"cheap": [1, 0, 0], "good": [1, 1, 1], "poor": [1, 1, 0]}
    spend = {"good": {"tokens_in": 500, "cost_usd": 0.2}, "poor": {"tokens_in": 900, "cost_usd": 0.1}}
    by_tokens = compared(store, results, spend=spend)
    assert (by_tokens.cost_basis, [each.unbeaten for each in by_tokens.contenders]) == (
        "tokens",
        [True, True, False],
    )
    by_cost = compared(store, results, spend=spend | {"cheap": {"cost_usd": 0.3}})
    assert (by_cost.cost_basis, [each.unbeaten for each in by_cost.contenders]) == (
        "cost_usd",
        [False, True, True],
    )


@pytest.mark.parametrize("fields", [{"sequential": True}, {"state": "running"}, {"state": "stopped"}])
def test_a_run_that_was_extended_or_is_unfinished_needs_more_evidence(store, fields):
    results = {"a": [1] * 6 + [None], "b": [0] * 6 + [None]}
    assert compared(store, results).leader == "a"
    found = compared(store, results, **fields)
    assert (found.sequential, found.leader) == (True, None)


@pytest.mark.parametrize("seed", range(6))
def test_compare_agrees_with_the_stopping_rule_before_at_and_after_its_stop(store, seed):
    luck, repeats = random.Random(seed), 1 + seed % 2
    chances = dict(list({"a": 0.3, "b": 0.8, "c": 0.4}.items())[: 2 + seed // 3])
    results = {
        label: [tuple(luck.random() < chance for _ in range(repeats)) for _ in range(300)]
        for label, chance in chances.items()
    }
    stopping_rule, done = StoppingRule(list(results)), 0
    while not stopping_rule.leader:
        stopping_rule.add({label: sum(own[done]) / repeats for label, own in results.items()})
        done += 1

    def leader(cases):
        so_far = {label: own[:cases] for label, own in results.items()}
        return compared(store, so_far, sequential=True, experiment={"until_decided": True}).leader

    assert [leader(done - 1), leader(done), leader(done + 5)] == [None, "b", "b"]


def test_late_trials_do_not_undo_a_verdict_unless_they_reverse_the_lead(store):
    stopped_early = {"sequential": True, "experiment": {"until_decided": True}}
    assert compared(store, duel(only_a=8, only_b=3), **stopped_early).leader == "a"
    assert compared(store, duel(only_a=8, only_b=3), sequential=True).leader is None
    assert compared(store, duel(only_a=8, only_b=9), **stopped_early).leader is None


@pytest.mark.parametrize(
    ("results", "explanation"),
    [
        ({"a": [1], "b": [0]}, "Too close to call after 1 case"),
        ({"a": [1, None], "b": [None, 1]}, "no two contenders have a correct score for the same case"),
        ({"a": ["error"] * 2, "b": ["error"] * 2}, "No verdict: all 4 trials so far ended in an error"),
        ({"a": [1, 0], "b": ["error"] * 2}, "No verdict, because for b all 2 trials"),
        ({"a": [1, 0, 1], "b": [1, 0, 1]}, "a and b scored the same on each of 3 cases"),
        ({"a": [1, 0], "b": [0, 1]}, "a and b have the same mean"),
        ({"a": [1, 0]}, "a scores 50% (95%: 9% to 91%) over 2 cases. A verdict needs a second contender."),
        ({"a": [None], "b": ["running"]}, "no trial has finished"),
        ({"a": [{"value": None}], "b": [{"value": None}]}, "no answer could be checked against a reference"),
    ],
)
def test_degenerate_runs_are_explained(store, results, explanation):
    found = compared(store, results)
    assert explanation in found.verdict and found.leader is None
    assert all(each.accuracy is None for each in found.contenders if not each.n)


def test_no_run_gives_a_crash_or_a_nan(store):
    unknown = {"value": 1, "tokens_in": None, "seconds": None}
    free = {"value": 0, "tokens_in": 0, "tokens_out": 0, "cost_usd": 0}
    attempts = st.sampled_from([0, 1, 1, 0.4, None, "error", "limit", {"value": None}, unknown, free])
    cases = st.lists(st.lists(attempts, min_size=1, max_size=3).map(tuple), min_size=1, max_size=4)

    @settings(max_examples=50)
    @given(
        st.dictionaries(st.sampled_from("abc"), cases, min_size=1),
        st.sampled_from(["correct", "waste", "steps"]),
        st.booleans(),
    )
    def check(results, score, sequential):
        found = compared(store, results, score=score, sequential=sequential)
        json.dumps(found.model_dump(), allow_nan=False)
        assert found.verdict and "nan" not in repr([found.verdict, summary(found), details(found)])

    check()


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"score": "corect"}, "'corect' is not a score of these runs. Did you mean 'correct'"),
        ({"score": "cause"}, "'cause' is a category"),
        ({"contenders": [("r1", "z")]}, "no contender 'z' in r1. Known there: a, b"),
        ({"by": ["topic"]}, "no label 'topic'. Known: none"),
        ({"by": ["x", "y", "z"]}, "one label or two"),
    ],
)
def test_bad_choices_are_refused_with_the_good_ones(store, choices, message):
    with pytest.raises(UserError, match=message):
        compare(store, [stage(store, duel(1)).id], **choices)


def test_the_cheapest_is_not_marked_if_it_got_nothing_right(store):
    found = compared(store, {"idle": [0, 0], "good": [1, 0]}, spend={"good": {"tokens_in": 500}})
    assert [each.unbeaten for each in found.contenders] == [False, True]
