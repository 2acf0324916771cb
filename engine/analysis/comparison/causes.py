"""Splitting the gap between two contenders by why their trials went wrong."""

import numpy as np
from numpy.typing import NDArray

from bakeoff.engine.analysis.comparison.contender_results import ContenderResults
from bakeoff.engine.analysis.comparison.pairs import shared
from bakeoff.engine.analysis.comparison.records import CauseGap
from bakeoff.engine.analysis.comparison.score_matrix import ScoreMatrix
from bakeoff.engine.store import Store

Causes = dict[str, NDArray[np.intp]]
"""By cause, commonest first: the places of the trials that went wrong for it."""


def causes_of(store: Store, matrix: ScoreMatrix, results: ContenderResults) -> Causes | None:
    """None unless the score is one that causes explain, and its trials below 1 were diagnosed."""
    if not _explained(store, matrix, results):
        return None
    wrong = np.flatnonzero(results.values < 1)
    trials = results.ids[wrong].tolist()
    stored = store.figures.categories(trials, "cause")
    if len(wrong) and not stored:
        return None
    places: dict[str, list[int]] = {}
    for place, trial in zip(wrong.tolist(), trials, strict=True):
        places.setdefault(stored.get(trial, "unexplained"), []).append(place)
    return {cause: np.array(places[cause]) for cause in sorted(places, key=lambda each: -len(places[each]))}


def _explained(store: Store, matrix: ScoreMatrix, results: ContenderResults) -> bool:
    """Beside `correct`: a primary or a right-or-wrong score that comes from the same scorer as the causes."""
    name = matrix.measure.name
    if name == "correct" or not matrix.bounded:
        return matrix.binary
    if not (matrix.binary or name == results.run.primary):
        return False
    scored = results.ids[~np.isnan(results.values)]
    scores = store.scores.of(int(scored[0])) if len(scored) else {}
    return name in scores and "cause" in scores and scores[name].scorer == scores["cause"].scorer


def split_gap(
    a: ContenderResults, b: ContenderResults, of_a: Causes | None, of_b: Causes | None
) -> tuple[CauseGap, ...]:
    both = shared(a, b)
    if of_a is None or of_b is None or not (n := int(both.sum())):
        return ()
    gaps = []
    for cause in of_a | of_b:
        (lost_a, ids_a), (lost_b, ids_b) = _lost(a, of_a, cause, both), _lost(b, of_b, cause, both)
        if ids_a or ids_b:
            difference = round((lost_b - lost_a) / n, 12) + 0.0
            gaps.append(CauseGap(cause=cause, difference=difference, a_trials=ids_a, b_trials=ids_b))
    return tuple(sorted(gaps, key=lambda gap: -abs(gap.difference)))


def _lost(
    results: ContenderResults, causes: Causes, cause: str, cases: NDArray[np.bool_]
) -> tuple[float, tuple[int, ...]]:
    """The cases' worth of accuracy that this cause cost, a repeat being its share of a case."""
    places = causes.get(cause, np.empty(0, np.intp))
    places = places[cases[results.case[places]]]
    lost = (1 - results.values[places]) / results.repeats[results.case[places]]
    return float(lost.sum()), tuple(results.ids[places].tolist())
