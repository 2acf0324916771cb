"""Counting the planned trials that gave no value. A check with too many of them is undecided."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from bakeoff.core.experiment import Run
from bakeoff.core.text import one_line, percent, plural
from bakeoff.engine.analysis.comparison.score_matrix import SPEND, ContenderResults, ScoreMatrix
from bakeoff.engine.grading.judged import UNFINISHED
from bakeoff.engine.store import Store
from bakeoff.scoring.answers.check import why_uncheckable
from bakeoff.scoring.stats.intervals import Values


@dataclass(frozen=True)
class Coverage:
    """The values that one contender has for one score, and what is missing from them."""

    results: ContenderResults
    case_ids: dict[int, str]
    """For each position in the score matrix, the id of that case in the contender's own run."""
    values: Values
    """Each trial's value, or NaN if it has no usable one."""
    means: Values
    """Each case's mean value."""
    shares: Values
    """For each case, the share of its planned trials with a value. NaN if the score does not apply to it."""
    gaps: str
    """A sentence on what is missing. Empty if nothing is."""


def coverage(store: Store, matrix: ScoreMatrix, results: ContenderResults, values: Values) -> Coverage:
    name, _, judge = matrix.measure.name.partition("@")
    run, values = results.run, values.copy()
    tried = np.bincount(results.case[results.case >= 0], minlength=results.cases)
    # In a finished import, a task without a log is not missing: only another system was run on it.
    least = int(run.state != "done") if run.origin == "import" else run.experiment.repeats
    planned = np.maximum(tried, least).astype(float)
    gaps = Counter({"never ran": int(planned.sum() - tried.sum())})
    ids = {place: case for case, place in matrix.cases.positions[run.id].items()}
    half_judged, example = store.scores.unfinished(run.id), ""
    to_inspect = (results.case >= 0) & (np.isnan(values) | np.isin(results.ids, [*half_judged]) | bool(judge))
    for at in np.flatnonzero(to_inspect).tolist():
        place, trial = int(results.case[at]), int(results.ids[at])
        score = store.scores.of_judge(trial, name, judge) if judge else store.scores.of(trial).get(name)
        if not results.counted[at]:
            gaps["ended in error" if results.statuses[at] == "error" else "did not finish"] += 1
        elif score is None:
            gaps["have no value" if name in SPEND else "were not scored"] += bool(np.isnan(values[at]))
        elif score.state == "not_applicable" and _lacks_reference(store, run, ids[place], name):
            planned[place] -= 1
        elif np.isnan(values[at]) or score.details.get(UNFINISHED):
            values[at], example = np.nan, example or score.reason
            gaps["are not applicable" if score.state == "not_applicable" else "are unscored"] += 1
    with np.errstate(invalid="ignore"):
        shares = results.counts(values) / planned
    counts = ", ".join(_count_phrase(count, what) for what, count in gaps.items() if count)
    sentence = f"Of {plural(int(planned.sum()), 'trial')} of {results.name}, {counts}. {one_line(example, 200)}".strip()
    return Coverage(results, ids, values, results.by_case(values), shares, sentence if counts else "")


def _count_phrase(count: int, what: str) -> str:
    verb, _, rest = what.partition(" ")
    singular = {"are": "is", "were": "was", "have": "has"}.get(verb, verb)
    return f"{count:,} {singular if count == 1 else verb} {rest}"


def _lacks_reference(store: Store, run: Run, case_id: str, score: str) -> bool:
    """Whether the case gives this score nothing to check against.

    Only the case can excuse a missing score. Otherwise an agent could escape a check by how it behaves.
    """
    if run.origin == "import":
        return False  # an imported outcome needs no reference
    case = store.runs.case(run.id, case_id)
    if score in ("correct", "answer_clarity"):
        return all(why_uncheckable(turn) and not (score == "correct" and turn.checks) for turn in case.turns)
    if score == "response_match":
        return all(turn.expected is None for turn in case.turns)
    against_reference = score.startswith("trajectory_") and score.endswith(("match", "precision", "recall"))
    return against_reference and all(turn.calls is None for turn in case.turns)


def missing_share(shares: Values) -> float:
    asked = shares[~np.isnan(shares)]
    return float(1 - asked.mean()) if len(asked) else 1.0


def why_undecided(shares: Values, max_missing: float, *gaps: str) -> str | None:
    """The reason that too much data is missing to decide, or None if there is enough."""
    missing, sentence = missing_share(shares), " ".join(filter(None, gaps))
    if missing == 1:
        return f"There are no values to check. {sentence or 'No case has a reference for this score.'}"
    if missing > max_missing + 1e-12:
        return f"{percent(missing)} of the values are missing; {percent(max_missing)} is allowed. {sentence}".strip()
    return None
