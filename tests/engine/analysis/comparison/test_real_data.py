"""Verdicts on sorted files, grouped cases, missing trials, rare huge values and many contenders."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import ContenderRef, Selection
from bakeoff.core.grouping import Extent
from bakeoff.core.model import ModelSpec, Sampling
from bakeoff.core.score import Score
from bakeoff.core.trial import Contender
from bakeoff.datasets.load import load
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.comparison.tables import details, summary
from bakeoff.engine.analysis.diff import diff
from bakeoff.engine.analysis.gate import gate
from bakeoff.engine.analysis.gate.config import GateConfig
from bakeoff.engine.config.settings import experiment_from
from bakeoff.engine.run.labels import labelled
from bakeoff.engine.run.versions import Lineage
from bakeoff.scoring.stats.multiple_tests import PairedTest
from bakeoff.scoring.stats.sequential import StoppingRule
from tests.engine.analysis.comparison.staging import case, duel, stage

UNSCORED = {"value": None}


def compared(store, results, **fields):
    return compare(store, [stage(store, results, **fields).id])


def by_topic(groups, size):
    return [case(number, labels={"topic": f"t{number // size}"}) for number in range(groups * size)]


def test_a_verdict_on_the_top_of_a_file_says_so_and_offers_a_sample(store):
    top = {"experiment": {"max_cases": 20}, "extent": Extent(cases=200)}
    found = compared(store, duel(both=10, only_a=10), **top)
    assert found.verdict.endswith("That is on the first 20 cases only.")
    assert "first 20 of the 200 cases" in found.warnings[0] and "--sample 20" in found.warnings[0]
    for other in ({"extent": Extent(cases=20)}, {"experiment": {"max_cases": 20, "shuffle": True}}):
        assert not compared(store, duel(both=10, only_a=10), **top | other).warnings


def test_a_sample_is_random_repeatable_and_extends_by_appending(tmp_path):
    path = tmp_path / "sorted.csv"
    path.write_text("question,answer\n" + "".join(f"What is {n} + 1?,{n + 1}\n" for n in range(200)))

    def answers(**selection):
        return [int(each.expected) for each in load(Selection(datasets=(str(path),), **selection)).cases]

    assert answers(max_cases=3) == [1, 2, 3]
    assert 5 < sum(answer > 100 for answer in answers(sample=20)) < 15
    assert answers(sample=20) == answers(sample=40)[:20] != answers(sample=20, seed=1)
    assert load(Selection(datasets=(str(path),), sample=5)).extent.cases == 200


def test_the_sample_flag_replaces_the_max_cases_of_a_file(tmp_path):
    (config := tmp_path / "experiment.toml").write_text("max_cases = 10\n")
    assert experiment_from({"sample": 50}, config).most_cases == 50


def test_a_lead_in_a_few_groups_is_no_verdict_once_the_groups_are_named(store):
    run = stage(store, duel(only_a=60, only_b=20, both=120), cases=by_topic(20, 10))
    by_case, by_group = compare(store, [run.id]), compare(store, [run.id], cluster_by="topic")
    assert (by_case.leader, by_group.leader, by_group.pairs[0].groups) == ("a", None, 20)
    assert by_group.verdict.startswith(
        "Too close to call after 200 cases in 20 groups: a leads b by 20 points"
    )
    assert by_group.standing("b").low < by_case.standing("b").low - 0.1
    assert "same topic" in " ".join(summary(by_group).notes)
    with pytest.raises(UserError, match=r"no label 'topik'\. Did you mean 'topic'"):
        compare(store, [run.id], cluster_by="topik")


def test_a_lead_in_every_group_is_a_verdict(store):
    results = {"a": [1, 1, 1, 0] * 15, "b": [1, 0, 0, 0] * 15}
    assert compared(store, results, cases=by_topic(15, 4), cluster_by="topic").leader == "a"


def test_the_groups_of_a_run_hold_in_compare_and_the_gate_until_they_are_turned_off(store):
    run = stage(store, duel(only_a=60, only_b=20, both=120), cases=by_topic(20, 10), cluster_by="topic")
    assert [compare(store, [run.id], cluster_by=each).leader for each in (None, "none")] == [None, "a"]
    assert compare(store, [run.id], labels={"topic": ["t12"]}).leader == "a"
    [grouped], [plain] = (
        gate(store, run.id, GateConfig(baseline_contender="b", cluster_by=each)).checks
        for each in (None, "none")
    )
    assert grouped.low <= 0 < plain.low and grouped.value == plain.value


@pytest.mark.parametrize(
    ("datasets", "label", "groups"),
    [
        (("wordproblems",), "kind", 36),
        (("venues",), "scenario", 70),
        (("wordproblems", "math30"), "dataset_group", 36),
    ],
)
def test_bundled_datasets_name_their_groups(datasets, label, groups):
    dataset = load(Selection(datasets=datasets))
    assert (dataset.cluster_by, dataset.extent.values[label]) == (label, groups)


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.sampled_from([-1, -0.5, 0, 1, 1]), st.integers(0, 9)), min_size=1, max_size=40),
    st.booleans(),
)
def test_a_grouped_interval_holds_its_value_and_mirrors(cases, sequential):
    gaps, groups = np.array([gap for gap, _ in cases], float), np.array([group for _, group in cases])
    test = PairedTest(bounded=True, sequential=sequential)
    found, mirrored = test.apply(gaps, groups), test.apply(-gaps, groups)
    assert -1 <= found.low <= found.value <= found.high <= 1
    assert (found.p, found.low) == pytest.approx((mirrored.p, -mirrored.high), abs=1e-3)
    assert test.apply(gaps, np.arange(len(gaps))) == test.apply(gaps)


@pytest.mark.parametrize("lost", ["error", UNSCORED])
def test_no_leader_is_named_if_the_missing_trials_could_turn_it(store, lost):
    results = {"a": [1] * 8 + [lost] * 5, "b": [0] * 8 + [1] * 5}
    found = compared(store, results)
    assert (found.leader, found.pairs[0].verdict, found.pairs[0].could_turn) == (
        None,
        "too close to call",
        True,
    )
    assert "but 5 trials that ended in error or could not be scored could turn that" in found.verdict
    assert compared(store, {"a": [1] * 20 + results["a"], "b": [0] * 20 + results["b"]}).leader == "a"


def test_trials_to_which_the_score_does_not_apply_are_not_missing(store):
    run = stage(store, {"a": [1] * 8 + [UNSCORED] * 5, "b": [0] * 8 + [1] * 5})
    for trial in range(9, 14):
        store.scores.add(trial, [Score.not_applicable("correct", "No reference.")])
    assert compare(store, [run.id]).leader == "a"


def test_the_stopping_rule_counts_missing_scores_against_the_leader():
    rule = StoppingRule(["a", "b"])
    for _ in range(30):
        rule.add({"a": (0.0, 1.0), "b": 1.0})
        rule.add({"a": 1.0, "b": 0.0})
    assert rule.leader is None


def test_a_verdict_on_tokens_is_about_most_cases_and_says_so(store):
    steady = [1000 + n for n in range(30)]
    found = compared(store, {"a": [800] * 30, "b": steady}, score="waste")
    assert found.verdict.startswith("a beats b on waste case by case: better on 30 of 30, worse on 0.")
    assert "could still reverse the mean" in found.warnings[0]
    found = compared(store, {"a": [800] * 29 + [30_000], "b": steady}, score="waste")
    assert found.leader is None and "better on 1 case and worse on 29" in found.verdict


@pytest.mark.parametrize(
    ("cases", "said"),
    [
        (10, "sums has no more cases. About"),
        (15, "if the gap is real, but sums has only 5 more cases."),
        (900, "more cases would give an even chance of settling it, if the gap is real."),
    ],
)
def test_a_projection_gives_its_chance_and_the_cases_that_exist(store, cases, said):
    found = compared(store, duel(both=5, only_a=3, only_b=1, neither=1), extent=Extent(cases=cases))
    assert said in found.verdict and found.cases_left == cases - 10


def test_the_cases_that_a_run_has_yet_to_reach_count_as_left(store):
    results = {label: own + [None] * 20 for label, own in duel(5, 3, 1, 1).items()}
    assert compared(store, results, extent=Extent(cases=30), state="running").cases_left == 20


def test_a_projection_on_groups_asks_for_groups(store):
    extent = Extent(cases=100, values={"topic": 6})
    found = compared(store, duel(6, 4, 2), cases=by_topic(6, 2), cluster_by="topic", extent=extent)
    assert "more groups would give" in found.verdict and "but sums has no more." in found.verdict


def test_the_best_of_many_is_said_to_be_flattered(store):
    found = compared(store, {f"c{n}": [1] * (10 + n // 2) + [0] * (10 - n // 2) for n in range(12)})
    assert "is the best of 12, partly by luck" in found.warnings[0]


def test_a_graded_interval_that_spans_zero_against_the_cases_says_why(store):
    found = compared(store, {"a": [0.8] * 50, "b": [0.725] * 20 + [0.8] * 30}, score="quality")
    assert found.leader is None and "better on 20 cases and worse on 0, but a rare large" in found.verdict
    same = compared(store, {"a": [0.8] * 50, "b": [0.8] * 50}, score="quality")
    width, same_width = (each.pairs[0].high - each.pairs[0].low for each in (found, same))
    assert same_width <= width * 1.02 and "fails outright" in details(same)[0].notes[-1]


def test_against_one_contender_needs_less_than_all_pairs(store):
    results = duel(both=10, only_a=7)
    run = stage(store, results | {"c": results["b"], "d": results["b"]})
    assert compare(store, [run.id]).pair("a", "b").verdict == "too close to call"
    found = compare(store, [run.id], against="b")
    assert (found.closest, found.pairs[0].verdict) == (("a", "b"), "better")
    assert len(found.pairs) == 3 and found.leader is None
    assert found.verdict.startswith("a beats b") and found.verdict.endswith(
        "No clear difference from b: c and d."
    )
    assert compare(store, [run.id], against="a").leader == "a"
    with pytest.raises(UserError, match="no contender 'e' to test against"):
        compare(store, [run.id], against="e")


def test_a_diff_keeps_its_direction_in_a_run_that_tests_against_one_contender(store):
    run = stage(store, duel(both=10, only_a=10), experiment={"against": "a"})
    versions = [Lineage(store).versions[ContenderRef(run=run.id, label=label)] for label in "ba"]
    assert diff(store, *versions).verdict == "better"


def test_one_model_on_two_providers_is_labelled_by_provider():
    specs = [
        ModelSpec(provider="ollama", name="m:latest", sampling=Sampling(max_tokens=1024)),
        ModelSpec(provider="openai", name="m"),
    ]
    contenders = labelled([Contender(label="", agent="cot", models={"main": spec}) for spec in specs])
    assert [each.label for each in contenders] == ["cot@ollama:m", "cot@openai:m"]
