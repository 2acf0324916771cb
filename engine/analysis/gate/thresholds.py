"""`--min` and `--max`."""

from functools import partial

import numpy as np

from bakeoff.core.text import plural
from bakeoff.engine.analysis.comparison.contender_results import ContenderResults, known
from bakeoff.engine.analysis.comparison.score_matrix import ScoreMatrix
from bakeoff.engine.analysis.gate.config import Threshold
from bakeoff.engine.analysis.gate.coverage import Coverage, coverage, missing_share, shortfall
from bakeoff.engine.analysis.gate.figures import exceeds, named_cases, written
from bakeoff.engine.analysis.gate.records import Check
from bakeoff.engine.store import Store


def title(asked: Threshold) -> str:
    figure = asked.score if asked.statistic == "mean" else f"{asked.score}.{asked.statistic}"
    return f"{figure} at {'least' if asked.kind == 'min' else 'most'} {asked.limit.value:.12g}"


def check_threshold(
    store: Store, matrix: ScoreMatrix, results: ContenderResults, asked: Threshold, allowed: float
) -> Check:
    summed = asked.statistic == "total"
    measure = matrix.measure.model_copy(update={"unit": "count"}) if summed else matrix.measure
    limit, covered = (
        asked.limit.of(measure, f"--{asked.kind}"),
        coverage(store, matrix, results, results.values),
    )
    n = len(known(covered.means))
    check = partial(
        Check,
        kind=asked.kind,
        name=title(asked),
        contender=results.contender.label,
        score=asked.score,
        unit=measure.unit,
        limit=limit,
        n=n,
        missing=missing_share(covered.shares),
    )
    # Whatever is missing from a total makes it too low.
    if lack := shortfall(covered.shares, 0 if summed else allowed, covered.gaps):
        return check(outcome="undecided", reason=lack)
    value, sign = _statistic(asked.statistic, covered), 1 if asked.kind == "max" else -1
    failed = exceeds(sign * value, sign * limit)
    beyond = {
        place: sign * (mean - limit)
        for place, mean in enumerate(covered.means.tolist() if failed and not summed else ())
        if exceeds(sign * mean, sign * limit)
    }
    return check(
        outcome="fail" if failed else "pass",
        value=value,
        reason=f"It is {written(value, limit)}, over {plural(n, 'case')}. {covered.gaps}".strip(),
        cases=named_cases(store, matrix, results, beyond, [covered.means]),
    )


def _statistic(name: str, covered: Coverage) -> float:
    """The mean is over cases, as in a comparison. The others are over trials."""
    if name == "mean":
        return float(known(covered.means).mean())
    values = np.sort(known(covered.values))
    if name == "total":
        return float(values.sum())
    percentile = int({"min": "p0", "max": "p100"}.get(name, name)[1:])
    return float(values[max(0, -(-percentile * len(values) // 100) - 1)])
