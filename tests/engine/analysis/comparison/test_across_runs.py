"""Pairing the cases of different runs, and warning of what else changed."""

import pytest

from bakeoff.core.model import ModelSpec, Sampling
from bakeoff.core.score import Score
from bakeoff.core.trial import Contender
from bakeoff.engine.analysis.comparison import compare, trend
from tests.engine.analysis.comparison.staging import case, duel, stage


def test_a_run_compared_with_itself_ties(store):
    run = stage(store, {"a": [1, 0, (1, 0)]})
    found = compare(store, [run.id, "last"])
    [pair] = found.pairs
    assert (pair.a, pair.b, pair.difference, pair.p) == ("a (r1)", "a (r1) #2", 0, 1)
    assert found.warnings == ()


def test_cases_pair_by_content_not_by_id_or_position(store):
    stage(store, {"a": [1, 0, 1]}, cases=[case(1), case(2), case(3)])
    stage(store, {"a": [0, 1, 0]}, cases=[case(2, id="c1"), case(1, id="c2"), case(9, id="c3")])
    found = compare(store, ["r1", "r2"])
    assert (found.pairs[0].n, found.pairs[0].a_higher, found.pairs[0].b_higher) == (2, 0, 0)
    assert found.warnings[0].startswith("The runs' cases differ: r1 has 3 and r2 has 3, with 2 in common.")


def test_imported_logs_pair_by_task_whatever_their_prompts(store):
    cases = [case(number, task_id=f"task {number % 2}") for number in range(4)]
    run = stage(store, {"a": [1, 1, None, None], "b": [None, None, 0, 1]}, cases=cases, origin="import")
    found = compare(store, [run.id])
    assert (found.pairs[0].n, found.pairs[0].difference, found.sequential) == (2, 0.5, False)


def test_a_case_that_a_dataset_holds_twice_counts_twice_with_a_warning(store):
    found = compare(store, [stage(store, duel(2), cases=[case(1), case(1, id="again")]).id])
    assert found.pairs[0].n == 2 and "1 case with the same text and labels as another" in found.warnings[0]


def test_only_the_chosen_contenders_are_compared(store):
    stage(store, duel(only_a=8))
    stage(store, duel(only_b=8))
    found = compare(store, ["r1", "r2"], contenders=[("r1", "b"), ("r2", "b")])
    assert [(each.run, each.label) for each in found.contenders] == [("r1", "b"), ("r2", "b")]
    assert found.leader == "b (r2)"


def contender(**fields):
    spec = ModelSpec(**{"provider": "ollama", "name": "tiny", "digest": "1"} | fields.pop("model", {}))
    return [Contender(label="a", agent="a", models={"main": spec}, **fields)]


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"experiment": {"sampling": Sampling(temperature=0.7)}}, "temperature: unset in r1 and 0.7 in r2"),
        ({"experiment": {"tools": ("search",)}}, "added tools: none in r1 and search in r2"),
        ({"cases": [case(0, instructions="Be brief.")]}, "differ between the runs in 1 shared case"),
        ({"contenders": contender(model={"digest": "2"})}, "The weights of ollama:tiny changed"),
        ({"contenders": contender(model={"name": "big"})}, "a ran on different models"),
        ({"contenders": contender(model={"sampling": Sampling(top_k=3)})}, "The sampling, limits or"),
        ({"contenders": contender(options={"prompt": "Think."})}, "The options, prompts or code of a"),
    ],
)
def test_whatever_else_changed_between_runs_is_named(store, change, warning):
    stage(store, {"a": [1]}, contenders=contender())
    stage(store, {"a": [1]}, **{"contenders": contender()} | change)
    [found] = compare(store, ["r1", "r2"]).warnings
    assert warning in found


def test_scores_from_different_scorer_versions_are_not_mixed_silently(store):
    run = stage(store, duel(3))
    store.scores.add(1, [Score(name="correct", value=1, scorer="answer", version="2")])
    assert "answer version 1 and answer version 2" in compare(store, [run.id]).warnings[0]


def test_a_trend_follows_a_score_over_the_runs_that_have_it(store):
    stage(store, {"a": [1, 0]})
    stage(store, {"a": ["error"]})
    stage(store, {"a": [1, 1]})
    points = trend(store, ["r3", "r2", "r1"])
    assert [(each.run, each.value) for each in points] == [("r1", 0.5), ("r3", 1)]
    assert points[0].contender_id == points[1].contender_id
    assert trend(store, ["r1"], score="absent") == []
