"""Why one lost, what each role did, the fair baseline, and scores by label."""

import pytest

from bakeoff.core.errors import UserError
from bakeoff.core.trial import Spend
from bakeoff.engine.analysis.comparison import case_grid, compare, latencies
from tests.engine.analysis.comparison.staging import case, stage


def wrong(cause):
    return {"value": 0, "cause": cause}


def test_the_causes_add_up_to_the_gap_and_name_their_trials(store):
    results = {
        "a": [(wrong("loop"), 1), (wrong("loop"), "error"), (0, 1), (wrong("limit"), 1)],
        "b": [(1, 1), (wrong("format miss"), 1), (1, 1), ("error", "error")],
    }
    found = compare(store, [stage(store, results).id])
    [pair] = found.pairs
    assert {each.cause: each.difference for each in pair.causes} == pytest.approx(
        {"loop": -1.5 / 3, "unexplained": -0.5 / 3, "format miss": 0.5 / 3}
    )
    assert sum(each.difference for each in pair.causes) == pytest.approx(pair.difference)
    assert [store.scores.of(trial)["cause"].label for trial in pair.causes[0].a_trials] == ["loop", "loop"]
    assert found.standing("a").causes == {"loop": 2, "unexplained": 1, "limit": 1}


def test_a_run_that_was_never_diagnosed_has_no_causes(store):
    assert compare(store, [stage(store, {"a": [0], "b": [1]}).id]).pairs[0].causes == ()


def spent(tokens):
    return Spend(calls=1, tokens_in=tokens, tokens_out=0, seconds=2, cost_usd=tokens / 1e4)


def test_each_role_shows_what_it_cost_and_what_it_changed(store):
    both = {"solver": spent(100), "verifier": spent(150)}
    team = [
        {"value": 1, "actors": both, "revisions": {"verifier": {"fixed": 2, "broke": 0}}},
        {"value": 0, "actors": both, "revisions": {"verifier": {"fixed": 0, "broke": 1}}},
        {"value": 1, "actors": {"solver": spent(300)}},
        {"value": 0, "actors": {"solver": spent(9000)}, "status": "error"},
    ]
    found = compare(
        store, [stage(store, {"team": team, "solo": [{"value": 1, "actors": {"agent": spent(5)}}]}).id]
    )
    solver, verifier = found.standing("team").roles
    assert verifier.sentence == "The verifier fixed 2, broke 1, and cost 38% of the tokens."
    assert (verifier.tokens, verifier.seconds, verifier.cost_usd) == pytest.approx((100, 4 / 3, 0.01))
    assert (solver.calls, solver.fixed) == (1, 0) and found.standing("solo").roles == ()


def answers(*given):
    return tuple({"value": each == "5", "canonical": each} for each in given)


def test_the_cheapest_votes_with_the_tokens_of_the_costliest(store):
    results = {
        "cheap": [answers("5", "6", "5"), answers("6", "6", "5"), answers("5", "6", None)],
        "dear": [1, 1, 1],
    }
    baseline = compare(store, [stage(store, results, spend={"dear": {"tokens_in": 270}}).id]).baseline
    assert (baseline.contender, baseline.against, baseline.votes, baseline.tokens) == (
        "cheap",
        "dear",
        3,
        300,
    )
    assert (baseline.accuracy, baseline.difference) == pytest.approx((0.5, -0.5))
    assert (
        "scores 50% for 300 tokens, where dear scores 100% for 310: the vote is behind by 50"
        in baseline.sentence
    )


def test_a_vote_that_lacks_repeats_says_how_many_it_needs(store):
    dear = {"spend": {"dear": {"tokens_in": 660}}}
    short = compare(
        store, [stage(store, {"cheap": [answers("5", "6", "5")], "dear": [1]}, **dear).id]
    ).baseline
    assert (short.votes, short.votes_needed) == (3, 7) and short.sentence.endswith("needs --repeats 7.")
    none = compare(store, [stage(store, {"cheap": [0], "dear": [1]}, **dear).id]).baseline
    assert none.accuracy is None and "--repeats 7" in none.sentence


def test_there_is_no_vote_at_similar_cost_or_without_answers_to_count(store):
    assert compare(store, [stage(store, {"a": [answers("5", "6", "5")], "b": [1]}).id]).baseline is None
    run = stage(store, {"a": [(1, 0, 1)], "b": [1]}, spend={"b": {"tokens_in": 260}})
    assert compare(store, [run.id]).baseline is None


@pytest.fixture
def labelled(store):
    levels = ["hard"] * 4 + ["easy"] * 4
    cases = [case(n, labels={"level": level, "size": ["10", "2"][n % 2]}) for n, level in enumerate(levels)]
    return stage(store, {"a": [0, 0, 0, 1, 1, 1, 1, 1, 0], "b": [1] * 9}, cases=[*cases, case(8)]).id


def test_scores_break_down_by_a_label_in_its_natural_order(store, labelled):
    breakdown = compare(store, [labelled], by=["level"]).breakdown
    assert [(*group.values, group.contenders["a"].accuracy) for group in breakdown.groups] == [
        ("easy", 1),
        ("hard", 0.25),
        ("(none)", 0),
    ]
    contrast = breakdown.contrasts[0]
    assert (contrast.a, contrast.b, contrast.paired, contrast.difference) == ("easy", "hard", False, 0.75)
    assert contrast.low < 0.75 < contrast.high


def test_two_labels_make_a_grid(store, labelled):
    breakdown = compare(store, [labelled], by=["level", "size"]).breakdown
    assert breakdown.values["size"] == ("2", "10", "(none)")
    cells = {group.values: group.contenders["a"].accuracy for group in breakdown.groups}
    assert (len(cells), cells["hard", "2"], cells["hard", "10"]) == (5, 0.5, 0)


def test_variants_of_the_same_tasks_are_contrasted_in_pairs(store):
    cases = [case(n, labels={"task": str(n % 20), "tone": "rude" if n < 20 else "kind"}) for n in range(40)]
    cases[20:] = reversed(cases[20:])
    run = stage(store, {"a": [1] * 6 + [0] * 14 + [0] * 8 + [1] * 12}, cases=cases)
    [contrast] = compare(store, [run.id], by=["tone"]).breakdown.contrasts
    assert (contrast.paired, contrast.n_a, contrast.difference) == (True, 20, pytest.approx(0.3))
    assert contrast.low >= 0


def test_a_label_filter_narrows_every_figure(store, labelled):
    found = compare(store, [labelled], labels={"level": ["hard"], "size": ["2", "10"]})
    assert (found.pairs[0].n, found.standing("a").statuses, found.standing("a").total_tokens) == (
        4,
        {"ok": 4},
        400,
    )
    with pytest.raises(UserError, match=r"No case has level=hart\. Did you mean 'hard'"):
        compare(store, [labelled], labels={"level": ["hart"]})
    with pytest.raises(UserError, match="Loosen the filter"):
        compare(store, [labelled], labels={"level": ["hard"], "size": ["(none)"]})


def test_the_case_grid_shows_where_contenders_disagree(store):
    run = stage(store, {"a": [1, (1, 0), "error"], "b": [1, {"value": 1, "seconds": 0.5}, None]})
    grid = case_grid(store, [run.id])
    assert [(row.case, row.disagree) for row in grid.rows] == [("c0", False), ("c1", True), ("c2", False)]
    assert grid.rows[1].cells[0] == (0.5, (2, 3), ("ok", "ok"), (1, 0))
    assert [cell.statuses for cell in grid.rows[2].cells] == [("error",), ()]
    assert latencies(store, [run.id]) == {"a": [1, 1, 1], "b": [0.5, 1]}
