"""Holding a figure against a limit, and writing both so that a reader sees why it passed or failed."""

import math
from collections.abc import Mapping, Sequence

from bakeoff.engine.analysis.comparison.contender_results import ContenderResults
from bakeoff.engine.analysis.comparison.score_matrix import ScoreMatrix
from bakeoff.engine.analysis.gate.coverage import case_ids
from bakeoff.engine.analysis.gate.records import CaseResult
from bakeoff.engine.store import Store
from bakeoff.scoring.stats.intervals import Values


def exceeds(value: float, limit: float) -> bool:
    """By more than floating point's own error: eight of ten is not below 0.8."""
    return value > limit and not math.isclose(value, limit, rel_tol=1e-9, abs_tol=1e-15)


def written(value: float, beside: float | None = None) -> str:
    """With the digits that it takes to tell it from `beside`."""
    differs = beside is not None and (exceeds(value, beside) or exceeds(beside, value))
    digits = max(3, len(f"{abs(value):.0f}"))
    while differs and digits < 12 and f"{value:.{digits}g}" == f"{beside:.{digits}g}":
        digits += 1
    return f"{value + 0.0:.{digits}g}"


def named_cases(
    store: Store,
    matrix: ScoreMatrix,
    results: ContenderResults,
    excess: Mapping[int, float],
    means: Sequence[Values],
) -> tuple[CaseResult, ...]:
    """The cases at these places, by how far they miss. `means` are the entrant's and any baseline's."""
    if not excess:
        return ()
    ids = case_ids(matrix, results)
    prompts = {row.id: row.prompt for row in store.runs.case_rows(results.run.id)}
    return tuple(
        CaseResult(
            case=ids[place],
            prompt=prompts[ids[place]],
            value=float(means[0][place]),
            baseline=float(means[1][place]) if len(means) > 1 else None,
        )
        for place in sorted(excess, key=lambda place: -excess[place])
    )
