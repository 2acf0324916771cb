"""Comparing contenders: who wins, how surely, at what cost, and why. docs/reference/verdicts.md explains the methods.

`records` defines the result, `views` gives the data for charts, and `tables` lays a comparison out in tables.
"""

from collections.abc import Mapping, Sequence

from bakeoff.core.text import plural
from bakeoff.engine.analysis.comparison.caveats import caveats, first_cases
from bakeoff.engine.analysis.comparison.factors import Sweep
from bakeoff.engine.analysis.comparison.knockout import knockout_outcome
from bakeoff.engine.analysis.comparison.models import recommendation
from bakeoff.engine.analysis.comparison.pairs import (
    cases_left,
    causes_of,
    choose_test,
    compare_pairs,
    cost_basis,
    fair_baseline,
    find_against,
    matchups_of,
    unbeaten,
)
from bakeoff.engine.analysis.comparison.picked import without_picked_winners
from bakeoff.engine.analysis.comparison.ranking import rank
from bakeoff.engine.analysis.comparison.records import Comparison
from bakeoff.engine.analysis.comparison.review import failures, marked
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
    cluster_by: str | None = None,
    against: str | None = None,
    explain: bool = False,
) -> Comparison:
    """Compare the contenders of these runs (ids, tags or `last`).

    score: by default the first run's primary one; also `NAME@JUDGE`, `tokens`, `seconds` or `cost_usd`.
    contenders: only these, as (run, label). by: one or two labels or factors to break the score down by.
    labels: only the cases that have one of these values for each of these labels.
    cluster_by: the label whose groups are the sample. against: the only contender to test the others against.
    Both are by default the run's own, and `none` turns them off.
    explain: total the failures too, which reads the wrong trials' events.
    """
    matrix = load(store, runs, score, contenders, labels, cluster_by)
    reference, left = find_against(matrix, against), cases_left(matrix)
    against = reference.name if reference else None
    test, basis = choose_test(matrix), cost_basis(matrix)
    causes = {results: causes_of(store, matrix, results) for results in matrix.contenders}
    pairs = without_picked_winners(
        matrix, compare_pairs(matrix, test, causes, matchups_of(matrix, reference))
    )
    is_unbeaten = unbeaten(matrix, basis)
    standings = [
        standing(store, matrix, each, is_unbeaten.get(each.name), causes[each]).model_copy(
            update={"marked": len(marked(store, matrix, each))}
        )
        for each in matrix.contenders
    ]
    usual = headline(standings, pairs, matrix.measure, against), pairs, None
    found, pairs, knockout = knockout_outcome(matrix, test, causes, standings, pairs) or usual
    verdict, leader, closest, warning = found
    warnings = [*caveats(store, matrix, standings), *filter(None, [warning])]
    if closest and closest.verdict in ("better", "worse"):
        if cut := first_cases(matrix):
            verdict += f" That is on the first {plural(cut[0].cases, 'case')} only."
        if not matrix.bounded:
            warnings.append(
                f"The verdict says who is better on most cases. A runaway trial too rare to show in {closest.n:,} "
                f"cases could still reverse the mean {matrix.measure.name}."
            )
    ranking, tied = rank(standings, pairs, matrix.measure, knockout)
    sweep = Sweep(matrix, test)
    breakdown, grid = sweep.broken_down(by, factors := sweep.factors())
    comparison = Comparison(
        runs=tuple(run.id for run in matrix.runs),
        score=matrix.measure.name,
        unit=matrix.measure.unit,
        better=matrix.measure.better,
        sequential=test.sequential,
        verdict=verdict,
        leader=leader,
        closest=(closest.a, closest.b) if closest else None,
        cases_needed=closest.cases_needed if closest else None,
        warnings=tuple(warnings),
        contenders=tuple(standings),
        pairs=tuple(pairs),
        cost_basis=basis,
        measures=tuple(matrix.measures.values()),
        labels=tuple(matrix.cases.labels),
        cluster_by=matrix.cluster_by,
        against=against,
        graded=test.graded,
        cases_left=left.cases if left else None,
        knockout=knockout,
        ranking=ranking,
        tied_with_best=tied,
        factors=factors,
        grid=grid,
        breakdown=breakdown,
        baseline=fair_baseline(store, matrix, test),
        failures=failures(store, matrix) if explain else (),
        judges=tuple(usage for run in matrix.cases.positions for usage in judge_usage(store, run)),
    )
    return comparison.model_copy(update={"recommendation": recommendation(comparison)})
