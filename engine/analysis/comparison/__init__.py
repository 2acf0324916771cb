"""Who wins, how surely, at what cost, and why. docs/verdicts.md explains the methods.

`records` describes the result, `views` has what charts draw, and `tables` lays a comparison out as text.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

from bakeoff.engine.analysis.comparison.baseline import fair_baseline
from bakeoff.engine.analysis.comparison.breakdown import break_down
from bakeoff.engine.analysis.comparison.caveats import caveats
from bakeoff.engine.analysis.comparison.pairs import (
    causes_of,
    choose_test,
    compare_pairs,
    cost_basis,
    split_gap,
    unbeaten,
)
from bakeoff.engine.analysis.comparison.records import Comparison
from bakeoff.engine.analysis.comparison.score_matrix import load
from bakeoff.engine.analysis.comparison.sentences import headline, pair_sentence
from bakeoff.engine.analysis.comparison.standings import roles_of, standing
from bakeoff.engine.analysis.comparison.views import case_grid, latencies, trend
from bakeoff.engine.grading.judge_usage import judge_usage
from bakeoff.engine.store import Store

__all__ = ["Comparison", "case_grid", "compare", "latencies", "trend"]


def compare(
    store: Store,
    runs: Sequence[str],
    *,
    score: str | None = None,
    contenders: Sequence[tuple[str, str]] = (),
    by: Sequence[str] = (),
    labels: Mapping[str, Sequence[str]] = {},
) -> Comparison:
    """Compare the contenders of these runs (ids, tags or `last`).

    score: by default the first run's primary one; also `NAME@JUDGE`, `tokens`, `seconds` or `cost_usd`.
    contenders: only these, as (run, label). by: one or two labels to break the score down by.
    labels: only the cases that have one of these values for each of these labels.
    """
    matrix = load(store, runs, score, contenders, labels)
    rules, basis = choose_test(matrix), cost_basis(matrix)
    causes = {results: causes_of(store, matrix, results) for results in matrix.contenders}
    judged = compare_pairs(matrix, rules)
    pairs = [
        pair.model_copy(
            update={
                "sentence": pair_sentence(pair, matrix.measure, len(judged)),
                "causes": split_gap(a, b, causes[a], causes[b]),
            }
        )
        for (a, b), pair in zip(combinations(matrix.contenders, 2), judged, strict=True)
    ]
    marks = unbeaten(matrix, pairs, basis)
    standings = [
        standing(
            matrix,
            results,
            marks.get(results.name),
            {cause: len(trials) for cause, trials in (causes[results] or {}).items()},
            roles_of(store, results),
        )
        for results in matrix.contenders
    ]
    verdict, leader, closest = headline(standings, pairs, matrix.measure)
    return Comparison(
        runs=tuple(run.id for run in matrix.runs),
        score=matrix.measure.name,
        unit=matrix.measure.unit,
        better=matrix.measure.better,
        sequential=rules.sequential,
        verdict=verdict,
        leader=leader,
        closest=(closest.a, closest.b) if closest else None,
        cases_needed=closest.cases_needed if closest else None,
        warnings=caveats(store, matrix, standings),
        contenders=tuple(standings),
        pairs=tuple(pairs),
        cost_basis=basis,
        measures=tuple(matrix.measures.values()),
        labels=tuple(matrix.cases.labels),
        breakdown=break_down(matrix, by, rules) if by else None,
        baseline=fair_baseline(store, matrix, rules),
        judges=tuple(
            usage for run in dict.fromkeys(run.id for run in matrix.runs) for usage in judge_usage(store, run)
        ),
    )
