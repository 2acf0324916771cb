"""Judging every two contenders on the cases that both finished."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.experiment import Run
from bakeoff.engine.analysis.comparison.contender_results import ContenderResults, known
from bakeoff.engine.analysis.comparison.records import Pair, Verdict
from bakeoff.engine.analysis.comparison.score_matrix import ScoreMatrix
from bakeoff.scoring.stats.distributions import ALPHA
from bakeoff.scoring.stats.multiple_tests import Rules
from bakeoff.scoring.stats.paired import differences
from bakeoff.scoring.stats.sequential import cases_needed

CostBasis = Literal["cost_usd", "tokens"]


def rules_for(matrix: ScoreMatrix) -> Rules:
    """An unfinished run is being watched, or was stopped by someone who could see its results."""
    sequential = any(run.sequential or unfinished(matrix, run) for run in matrix.runs)
    refereed = any(run.experiment.until_decided for run in matrix.runs)
    return Rules(matrix.bounded, sequential or refereed, refereed)


def unfinished(matrix: ScoreMatrix, run: Run) -> bool:
    if run.origin == "import" or run.state == "done":
        return False
    tried = [
        len(statuses := results.statuses) - statuses.count("running") - statuses.count("cancelled")
        for results in matrix.contenders
        if results.run.id == run.id
    ]
    return any(trials < run.cases * run.experiment.repeats for trials in tried)


def shared(a: ContenderResults, b: ContenderResults) -> NDArray[np.bool_]:
    both: NDArray[np.bool_] = ~np.isnan(a.means + b.means)
    return both


def judge(matrix: ScoreMatrix, rules: Rules) -> list[Pair]:
    """Without sentences and causes."""
    couples = list(combinations(matrix.contenders, 2))
    gaps = [known(differences(a.means, b.means)) for a, b in couples]
    results = [rules.test(own) if len(own) else None for own in gaps]
    raised = rules.adjusted([result.p if result else None for result in results])
    pairs = []
    for (a, b), own, result, adjusted in zip(couples, gaps, results, raised, strict=True):
        if result is None:
            pairs.append(Pair(a=a.name, b=b.name, n=0))
            continue
        verdict = _verdict(result.value, adjusted, matrix.measure.better)
        undecided = verdict == "too close to call"
        pairs.append(
            Pair(
                a=a.name,
                b=b.name,
                n=len(own),
                difference=result.value,
                low=result.low,
                high=result.high,
                p=result.p,
                p_adjusted=adjusted,
                verdict=verdict,
                a_higher=int((own > 0).sum()),
                b_higher=int((own < 0).sum()),
                cases_needed=cases_needed(own, len(couples), bounded=rules.bounded) if undecided else None,
                token_ratio=_ratio(a, b, "tokens"),
                cost_ratio=_ratio(a, b, "cost_usd"),
            )
        )
    return pairs


def _verdict(difference: float, p: float, better: str | None) -> Verdict:
    if better is None:
        return "no winner"
    if p >= ALPHA:
        return "too close to call"
    return "better" if (difference > 0) == (better == "higher") else "worse"


def _spent(a: ContenderResults, b: ContenderResults, name: str) -> tuple[float, float] | None:
    """What each spent on the shared cases where both amounts are known, if there are any."""
    ours, theirs = a.spend_by_case[name], b.spend_by_case[name]
    both = shared(a, b) & ~np.isnan(ours + theirs)
    return (float(ours[both].sum()), float(theirs[both].sum())) if both.any() else None


def _ratio(a: ContenderResults, b: ContenderResults, name: str) -> float | None:
    ours, theirs = _spent(a, b, name) or (0, 0)
    return ours / theirs if ours and theirs else None


def cost_basis(matrix: ScoreMatrix) -> CostBasis | None:
    scored = [results for results in matrix.contenders if len(known(results.means))]
    bases: tuple[CostBasis, ...] = ("cost_usd", "tokens")
    for basis in bases:
        spent = [known(results.spend[basis]) for results in scored]
        if all(map(len, spent)) and any(amounts.any() for amounts in spent):
            return basis
    return None


def unbeaten(matrix: ScoreMatrix, pairs: Sequence[Pair], basis: CostBasis | None) -> dict[str, bool]:
    """For each contender that can be held against another on both quality and cost."""
    marks: dict[str, bool] = {}
    if basis is None or matrix.measure.better is None:
        return marks
    for (a, b), pair in zip(combinations(matrix.contenders, 2), pairs, strict=True):
        if pair.difference is None or (spent := _spent(a, b, basis)) is None:
            continue
        quality = pair.difference if matrix.measure.better == "higher" else -pair.difference
        edges = (quality, spent[1] - spent[0])
        marks[a.name] = marks.get(a.name, True) and not (max(edges) <= 0 and min(edges) < 0)
        marks[b.name] = marks.get(b.name, True) and not (min(edges) >= 0 and max(edges) > 0)
    if matrix.bounded and matrix.measure.better == "higher":
        # Being the cheapest way to get nothing right is no merit.
        marks |= {
            each.name: False
            for each in matrix.contenders
            if each.name in marks and not known(each.means).any()
        }
    return marks
