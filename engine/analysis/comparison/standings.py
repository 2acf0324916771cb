"""Each contender's own figures: its mean score, what it spent, and what each role of a team contributed."""

from collections import Counter
from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from bakeoff.core.events import ROOT
from bakeoff.engine.analysis.comparison.models import speed_figures, thinking_tokens
from bakeoff.engine.analysis.comparison.pairs import Causes
from bakeoff.engine.analysis.comparison.records import Mean, Role, Standing
from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults, ScoreMatrix, known, mean
from bakeoff.engine.analysis.comparison.sentences import role_sentence
from bakeoff.engine.store import Store
from bakeoff.scoring.stats.groups import grouped_mean, has_groups
from bakeoff.scoring.stats.intervals import Values, mean_of
from bakeoff.scoring.stats.repeats import pass_all_k, pass_at_k


def summarise(matrix: ScoreMatrix, by_case: Values) -> Mean:
    values, groups = matrix.known(by_case)
    if groups is not None and has_groups(groups):
        value, low, high = grouped_mean(values, groups, bounded=matrix.bounded)
    else:
        value, low, high = mean_of(values, bounded=matrix.bounded)
    if low is not None and matrix.measure.unit != "number" and values.min() >= 0:
        low = max(low, 0.0)
    return Mean(n=len(values), accuracy=value, low=low, high=high)


def standing(
    store: Store, matrix: ScoreMatrix, results: ContenderResults, unbeaten: bool | None, causes: Causes | None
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
        tokens_thinking=thinking_tokens(store, results),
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
        causes={cause: len(trials) for cause, trials in (causes or {}).items()},
        roles=_roles(store, results),
        **speed_figures(store, results),
    )


def _quantile(values: Values, share: float) -> float | None:
    return float(np.quantile(present, share)) if len(present := known(values)) else None


def _by_k(
    matrix: ScoreMatrix, results: ContenderResults, chance: Callable[[int, int, int], float]
) -> dict[int, float]:
    """pass@k or pass^k for several k, each averaged over the cases that have at least k scored attempts."""
    most = int(results.repeats.max(initial=0))
    if not matrix.binary or matrix.measure.better != "higher" or most < 2:
        return {}
    attempts, right = results.repeats.astype(int).tolist(), results.sums(results.values).astype(int).tolist()
    cases = Counter(zip(attempts, right, strict=True))
    result = {}
    for k in sorted({k for k in (*range(1, 11), 20, 50, 100, most) if k <= most}):
        eligible = {counts: weight for counts, weight in cases.items() if counts[0] >= k}
        total = sum(chance(*counts, k) * weight for counts, weight in eligible.items())
        result[k] = total / sum(eligible.values())
    return result


Spends = list[dict[str, Any]]
"""One role's `Spend` in each trial where it acted, as stored."""


def _roles(store: Store, results: ContenderResults) -> tuple[Role, ...]:
    counted = results.counted.tolist()
    spends: dict[str, Spends] = {}
    trials = 0
    for actors in compress(results.actors, counted):
        trials += bool(actors)
        for actor, spend in actors.items():
            spends.setdefault(actor, []).append(spend)
    if not spends.keys() - {ROOT}:
        return ()
    fixed, broke = Counter[str](), Counter[str]()
    for revisions in store.figures.details(results.ids[results.counted].tolist(), "revisions").values():
        for actor, changes in revisions.items():
            fixed[actor] += changes["fixed"]
            broke[actor] += changes["broke"]
            spends.setdefault(actor, [])
    tokens = {actor: _per_trial(own, trials, "tokens_in", "tokens_out") for actor, own in spends.items()}
    all_tokens = None if None in tokens.values() else sum(filter(None, tokens.values()))

    roles = []
    for actor, own in spends.items():
        share = (tokens[actor] or 0) / all_tokens if all_tokens else None
        roles.append(
            Role(
                role=actor,
                calls=_per_trial(own, trials, "calls") or 0,
                tokens=tokens[actor],
                token_share=share,
                seconds=_per_trial(own, trials, "seconds"),
                cost_usd=_per_trial(own, trials, "cost_usd"),
                fixed=fixed[actor],
                broke=broke[actor],
                sentence=role_sentence(actor, fixed[actor], broke[actor], share),
            )
        )
    return tuple(roles)


def _per_trial(spends: Spends, trials: int, *names: str) -> float | None:
    """The sum of these amounts per trial. A trial where one is unknown counts as the mean of the others."""
    total = 0.0
    for name in names:
        amounts = [amount for spend in spends if (amount := spend.get(name)) is not None]
        if spends and not amounts:
            return None
        total += sum(amounts) * len(spends) / max(1, len(amounts))
    return total / trials
