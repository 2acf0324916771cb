"""Checking a judge: how its scores agree with people's ratings, with other judges, and with task success."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.score import Measure
from bakeoff.core.trial import COUNTED
from bakeoff.engine.analysis.agreement.records import RATINGS, Agreement, Disagreement, Match, Prediction
from bakeoff.engine.analysis.agreement.score_sets import (
    ScoreSet,
    duplicate_trials,
    mean_ratings,
    merged_ratings,
    read_score_sets,
)
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.trials import TrialRow
from bakeoff.scoring.metrics import IDS
from bakeoff.scoring.stats import agreement as stats
from bakeoff.scoring.stats.intervals import Estimate, Values

_OUTCOMES = ("task_success", "correct")
_RESOURCES = ("cost_usd", "tokens", "seconds")
_LEAST_GAP = 1
"""The smallest gap that is listed as a disagreement, in points on the scale from 1 to 5."""


def agreement(store: Store, runs: Sequence[str], *, score: str | None = None, most: int = 10) -> Agreement:
    """Measure agreement over the pooled trials of `runs`.

    `score` limits the result to one score, and `most` is the number of disagreements to list.
    """
    ids = tuple(dict.fromkeys(store.runs.get(run).id for run in runs))
    rows = {row.id: row for row in store.trials.rows(Filter(runs=ids, statuses=COUNTED))}
    imported = {run for run in ids if store.runs.get(run).origin == "import"}
    duplicates = duplicate_trials(rows.values(), imported)
    ratings = merged_ratings(store.ratings.of(list(rows)), duplicates)
    by_raters, success = mean_ratings(ratings), _success(rows)
    success = {duplicates[trial]: success[trial] for trial in success if trial in duplicates} | success
    spearman, kappa, auc, gaps = list[Match](), list[Match](), list[Prediction](), list[Disagreement]()
    for measure in _measures(store, ids, score):
        sets = read_score_sets(store, list(rows), measure.name, duplicates)
        pairs = list(combinations(sets, 2)) if measure.unit == "share" else []
        pairs += [(each, by_raters[measure.name]) for each in sets if measure.name in by_raters]
        for a, b in pairs:
            if shared := [trial for trial in a.values if trial in b.values]:
                (spearman if b.judge == RATINGS else kappa).append(_match(measure, a, b, shared))
                gaps += _disagreements(measure, a, b, [rows[trial] for trial in shared])
        if measure.name not in _OUTCOMES:
            auc += [_prediction(measure.name, scores, success) for scores in sets]
    for name in () if score else _RESOURCES:
        spent = {trial: value for trial, row in rows.items() if (value := getattr(row, name)) is not None}
        auc.append(_prediction(name, ScoreSet("", spent), success))
    return Agreement(
        runs=ids,
        raters=tuple(dict.fromkeys(rating.rater for rating in ratings)),
        spearman=tuple(spearman),
        kappa=tuple(kappa),
        auc=tuple(each for each in auc if each.n),
        disagreements=tuple(sorted(gaps, key=lambda each: -each.gap)[:most]),
    )


def _measures(store: Store, runs: Sequence[str], only: str | None) -> list[Measure]:
    declared = {name: each for run in runs for name, each in store.scores.measures(run).items()}
    known = {name: each for name, each in declared.items() if each.unit != "category"}
    if only is None:
        return list(known.values())
    if (name := IDS.get(only.upper(), only)) not in known:
        raise UserError(
            f"'{only}' is not a score of these runs.{suggest(only, known)} Known: {', '.join(known)}."
        )
    return [known[name]]


def _success(rows: Mapping[int, TrialRow]) -> dict[int, bool]:
    found = {}
    for trial, row in rows.items():
        if outcomes := [row.scores[name] for name in _OUTCOMES if row.scores.get(name) is not None]:
            found[trial] = outcomes[0] == 1
    return found


def _array(scores: ScoreSet, trials: Sequence[int]) -> Values:
    return np.array([scores.values[trial] for trial in trials], float)


def _as_shares(measure: Measure, scores: ScoreSet, trials: Sequence[int]) -> Values | None:
    """Rescale so that 0 is worst and 1 is best. None for a score that has no such scale."""
    values = _array(scores, trials)
    if scores.judge == RATINGS:
        return (values - 1) / 4
    if measure.unit != "share" or values.min() < 0 or values.max() > 1:
        return None
    return 1 - values if measure.better == "lower" else values


def _match(measure: Measure, a: ScoreSet, b: ScoreSet, trials: Sequence[int]) -> Match:
    ours, theirs = _as_shares(measure, a, trials), _as_shares(measure, b, trials)
    levels = None if ours is None or theirs is None else (stats.levels(ours), stats.levels(theirs))
    if b.judge == RATINGS:
        sign = -1 if measure.better == "lower" else 1
        estimate = stats.spearman(sign * _array(a, trials), _array(b, trials))
    else:
        estimate = stats.weighted_kappa(*levels) if levels else Estimate()
    table = stats.cross_table(*levels).tolist() if levels else None
    return Match(
        score=measure.name, judge=a.judge, other=b.judge, n=len(trials), table=table, **estimate._asdict()
    )


def _disagreements(
    measure: Measure, a: ScoreSet, b: ScoreSet, rows: Sequence[TrialRow]
) -> Iterator[Disagreement]:
    ours, theirs = (_as_shares(measure, each, [row.id for row in rows]) for each in (a, b))
    if ours is None or theirs is None:
        return
    for row, own, other in zip(rows, (1 + 4 * ours).tolist(), (1 + 4 * theirs).tolist(), strict=True):
        if round(abs(own - other), 9) >= _LEAST_GAP:
            yield Disagreement(
                run=row.run,
                trial=row.id,
                case=row.case,
                contender=row.contender,
                score=measure.name,
                judge=a.judge,
                value=round(own, 9),
                other=b.judge,
                other_value=round(other, 9),
                reason=a.reasons[row.id],
                other_reason=b.reasons[row.id],
            )


def _prediction(name: str, scores: ScoreSet, success: Mapping[int, bool]) -> Prediction:
    trials = [trial for trial in scores.values if trial in success]
    values, succeeded = _array(scores, trials), np.array([success[trial] for trial in trials], bool)
    estimate = stats.auc(values, succeeded)
    return Prediction(
        score=name,
        judge=scores.judge,
        n=len(trials),
        successes=int(succeeded.sum()),
        curve=[] if estimate.value is None else stats.roc(values, succeeded),
        **estimate._asdict(),
    )
