"""Comparing contenders: who wins, how surely, at what cost, and why. docs/verdicts.md explains the methods.

`records` defines the result, `views` gives the data for charts, and `tables` lays a comparison out in tables.
"""

from collections.abc import Mapping, Sequence

from bakeoff.engine.analysis.comparison.breakdown import break_down
from bakeoff.engine.analysis.comparison.caveats import caveats
from bakeoff.engine.analysis.comparison.pairs import (
    causes_of,
    choose_test,
    compare_pairs,
    cost_basis,
    fair_baseline,
    unbeaten,
)
from bakeoff.engine.analysis.comparison.picked import without_picked_winners
from bakeoff.engine.analysis.comparison.records import Comparison
from bakeoff.engine.analysis.comparison.score_matrix import load
from bakeoff.engine.analysis.comparison.sentences import headline
from bakeoff.engine.analysis.comparison.standings import standing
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
    test, basis = choose_test(matrix), cost_basis(matrix)
    causes = {results: causes_of(store, matrix, results) for results in matrix.contenders}
    pairs = without_picked_winners(matrix, compare_pairs(matrix, test, causes))
    is_unbeaten = unbeaten(matrix, pairs, basis)
    standings = [
        standing(store, matrix, each, is_unbeaten.get(each.name), causes[each]) for each in matrix.contenders
    ]
    verdict, leader, closest = headline(standings, pairs, matrix.measure)
    return Comparison(
        runs=tuple(run.id for run in matrix.runs),
        score=matrix.measure.name,
        unit=matrix.measure.unit,
        better=matrix.measure.better,
        sequential=test.sequential,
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
        breakdown=break_down(matrix, by, test) if by else None,
        baseline=fair_baseline(store, matrix, test),
        judges=tuple(usage for run in matrix.cases.positions for usage in judge_usage(store, run)),
    )
