"""Each contender's own figures."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import compress

import numpy as np

from bakeoff.engine.analysis.comparison.contender_results import ContenderResults, known, mean
from bakeoff.engine.analysis.comparison.records import Mean, Role, Standing
from bakeoff.engine.analysis.comparison.score_matrix import ScoreMatrix
from bakeoff.scoring.stats.intervals import Values, mean_of
from bakeoff.scoring.stats.repeats import pass_all_k, pass_at_k


def summarise(matrix: ScoreMatrix, by_case: Values) -> Mean:
    values = known(by_case)
    value, low, high = mean_of(values, bounded=matrix.bounded)
    if low is not None and matrix.measure.unit != "number" and values.min() >= 0:
        low = max(low, 0.0)
    return Mean(n=len(values), accuracy=value, low=low, high=high)


def standing(
    matrix: ScoreMatrix,
    results: ContenderResults,
    unbeaten: bool | None,
    causes: Mapping[str, int],
    roles: tuple[Role, ...],
) -> Standing:
    scored, spend = known(results.values), results.spend
    statuses = Counter(compress(results.statuses, (results.case >= 0).tolist()))
    tokens, cost = known(spend["tokens"]), known(spend["cost_usd"])
    return Standing(
        contender=results.name,
        run=results.run.id,
        label=results.contender.label,
        agent=results.contender.agent,
        model=results.contender.model,
        **summarise(matrix, results.means).model_dump(),
        trials=len(scored),
        correct=int(scored.sum()) if matrix.binary else None,
        errors=statuses["error"],
        unscored=int(results.counted.sum()) - len(scored),
        statuses={str(status): trials for status, trials in statuses.items()},
        tokens=mean(tokens),
        tokens_in=mean(spend["tokens_in"]),
        tokens_out=mean(spend["tokens_out"]),
        cost_usd=mean(cost),
        total_tokens=int(tokens.sum()) if len(tokens) else None,
        total_cost_usd=float(cost.sum()) if len(cost) else None,
        seconds=mean(spend["seconds"]),
        seconds_median=_quantile(spend["seconds"], 0.5),
        seconds_p95=_quantile(spend["seconds"], 0.95),
        first_token=_quantile(spend["first_token"], 0.5),
        scores={name: mean(results.by_case(values)) for name, values in results.scores.items()},
        pass_at_k=_by_k(matrix, results, pass_at_k),
        pass_all_k=_by_k(matrix, results, pass_all_k),
        unbeaten=unbeaten,
        causes=dict(causes),
        roles=roles,
    )


def _quantile(values: Values, share: float) -> float | None:
    return float(np.quantile(present, share)) if len(present := known(values)) else None


def _by_k(
    matrix: ScoreMatrix, results: ContenderResults, chance: Callable[[int, int, int], float]
) -> dict[int, float]:
    """Each k is averaged over the cases that have at least k scored attempts."""
    most = int(results.repeats.max(initial=0))
    if not matrix.binary or matrix.measure.better != "higher" or most < 2:
        return {}
    attempts, right = results.repeats.astype(int).tolist(), results.sums(results.values).astype(int).tolist()
    cases = Counter(zip(attempts, right, strict=True))
    result = {}
    for k in sorted({k for k in (*range(1, 11), 20, 50, 100, most) if k <= most}):
        able = {counts: alike for counts, alike in cases.items() if counts[0] >= k}
        result[k] = sum(chance(*counts, k) * alike for counts, alike in able.items()) / sum(able.values())
    return result
