"""Splitting the gap between two contenders by why their trials went wrong."""

import numpy as np
from numpy.typing import NDArray

from bakeoff.engine.comparison.entrant import Entrant
from bakeoff.engine.comparison.pairs import shared
from bakeoff.engine.comparison.records import CauseGap
from bakeoff.engine.comparison.sheet import Sheet
from bakeoff.engine.store import Store

Causes = dict[str, NDArray[np.intp]]
"""By cause, commonest first: the places of the trials that went wrong for it."""


def causes_of(store: Store, sheet: Sheet, entrant: Entrant) -> Causes | None:
    """None unless the score is `correct` and its wrong trials were diagnosed."""
    if sheet.measure.name != "correct" or not sheet.binary:
        return None
    wrong = np.flatnonzero(entrant.values == 0)
    trials = entrant.ids[wrong].tolist()
    stored = store.figures.categories(trials, "cause")
    if len(wrong) and not stored:
        return None
    places: dict[str, list[int]] = {}
    for place, trial in zip(wrong.tolist(), trials, strict=True):
        places.setdefault(stored.get(trial, "unexplained"), []).append(place)
    return {cause: np.array(places[cause]) for cause in sorted(places, key=lambda each: -len(places[each]))}


def split_gap(a: Entrant, b: Entrant, of_a: Causes | None, of_b: Causes | None) -> tuple[CauseGap, ...]:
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
    entrant: Entrant, causes: Causes, cause: str, cases: NDArray[np.bool_]
) -> tuple[float, tuple[int, ...]]:
    """The cases' worth of accuracy that this cause cost, a repeat being its share of a case."""
    places = causes.get(cause, np.empty(0, np.intp))
    places = places[cases[entrant.case[places]]]
    return float((1 / entrant.repeats[entrant.case[places]]).sum()), tuple(entrant.ids[places].tolist())
