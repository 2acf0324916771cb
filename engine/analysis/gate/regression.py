"""`--baseline`: the same cases, before and after."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run
from bakeoff.core.text import plural
from bakeoff.engine.analysis.comparison.contender_results import ContenderResults, known
from bakeoff.engine.analysis.comparison.pairs import rules_for
from bakeoff.engine.analysis.comparison.score_matrix import ScoreMatrix
from bakeoff.engine.analysis.gate.config import Amount, GateConfig
from bakeoff.engine.analysis.gate.coverage import case_ids, coverage, missing_share, shortfall
from bakeoff.engine.analysis.gate.figures import exceeds, named_cases, written
from bakeoff.engine.analysis.gate.records import Check
from bakeoff.engine.store import Store
from bakeoff.scoring.stats.paired import differences


def baseline_run(store: Store, run: Run, reference: str) -> Run:
    """Never the gated run, which would always pass: a tag or `last` means the latest other one."""
    if (found := store.runs.get(reference)).id != run.id:
        return found
    for other in store.runs.all():
        if other.id != run.id and reference in ("last", other.tag):
            return other
    raise UserError(
        f"The baseline '{reference}' names only the gated run {run.id} itself. Run the baseline first, "
        "or name another. See the runs with: bakeoff list"
    )


def counterpart(label: str, baseline: Run, named: str | None) -> str:
    labels = [each.label for each in baseline.contenders]
    if (wanted := named or (labels[0] if len(labels) == 1 else label)) not in labels:
        raise UserError(
            f"The baseline {baseline.id} has no contender '{wanted}'.{suggest(wanted, labels)} "
            f"Name one with --baseline-contender: {', '.join(labels)}."
        )
    return wanted


def title(score: str, gate_config: GateConfig) -> str:
    margin = (
        f" by more than {gate_config.margin.value:.12g}"
        if gate_config.margin and gate_config.margin.value
        else ""
    )
    return f"{score} not worse than the baseline{margin}"


def check_regression(
    store: Store, matrix: ScoreMatrix, new: ContenderResults, old: ContenderResults, gate_config: GateConfig
) -> Check:
    """It goes by the difference that was seen. Asking for significance would pass every small run."""
    measure, margin = matrix.measure, _margin(matrix, gate_config)
    after, before = (coverage(store, matrix, each, each.values) for each in (new, old))
    shares = np.minimum(np.nan_to_num(after.shares), np.nan_to_num(before.shares))
    shares[np.isnan(after.shares) & np.isnan(before.shares)] = np.nan
    changes = differences(after.means, before.means)
    n = len(known(changes))
    check = partial(
        Check,
        kind="regression",
        name=title(measure.name, gate_config),
        contender=new.contender.label,
        score=measure.name,
        unit=measure.unit,
        limit=margin,
        n=n,
        missing=missing_share(shares),
    )
    gaps = [_unpaired(matrix, new, old), after.gaps, before.gaps]
    if lack := shortfall(shares, gate_config.max_missing, *gaps) or _unlike(store, measure.name, (new, old)):
        return check(outcome="undecided", reason=lack)
    sign, found = -1 if measure.better == "higher" else 1, rules_for(matrix).test(known(changes))
    worse = {place: sign * change for place, change in enumerate(changes.tolist()) if sign * change > 0}
    now, then = (float(each.means[~np.isnan(changes)].mean()) for each in (after, before))
    interval = (
        ""
        if found.low is None or found.high is None
        else f" (95% interval {written(found.low)} to {written(found.high)})"
    )
    reason = (
        f"It went from {written(then, now)} to {written(now, then)} over {plural(n, 'case')}, a change of "
        f"{written(found.value, sign * margin)}{interval}. {len(worse):,} got worse, "
        f"{int((sign * known(changes) < 0).sum()):,} better."
    )
    return check(
        outcome="fail" if exceeds(sign * found.value, margin) else "pass",
        value=found.value,
        low=found.low,
        high=found.high,
        reason=" ".join(filter(None, [reason, *gaps])),
        cases=named_cases(store, matrix, new, worse, [after.means, before.means]),
    )


def _margin(matrix: ScoreMatrix, gate_config: GateConfig) -> float:
    measure = matrix.measure
    if measure.better is None:
        raise UserError(
            f"{measure.name} is neither better high nor low. Bound it with --min or --max instead."
        )
    margin = (gate_config.margin or Amount(0)).of(measure, "--margin")
    if measure.unit == "share" and margin == 1:
        raise UserError(f"{measure.name} cannot fall by more than 1. For one point, write --margin 0.01.")
    return margin


def _unpaired(matrix: ScoreMatrix, new: ContenderResults, old: ContenderResults) -> str:
    lone = len(case_ids(matrix, new).keys() ^ case_ids(matrix, old).keys())
    if not lone and new.run.origin == old.run.origin == "import":
        lone = len(set(new.case.tolist()) ^ set(old.case.tolist()))
        return f"Only one of the two has logs of {plural(lone, 'case')}." if lone else ""
    return f"Only one of the runs has {plural(lone, 'case')}." if lone else ""


def _unlike(store: Store, score: str, contenders: Sequence[ContenderResults]) -> str | None:
    """A milder judge would hide a regression."""
    ours, theirs = (
        {judge for _, _, judge in store.figures.scored_by(each.ids.tolist(), score) if judge}
        for each in contenders
    )
    if ours and theirs and ours != theirs:
        return (
            f"The judges differ: {', '.join(sorted(ours | theirs))}. Score both runs with the same --judge."
        )
    return None
