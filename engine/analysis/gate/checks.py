"""The gate's three kinds of check: a threshold, a regression against a baseline, and an ADK criterion."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean

import numpy as np

from bakeoff.core.case import Case, ReferenceCall
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.events import ToolCalled
from bakeoff.core.experiment import Run, labels_meant
from bakeoff.core.score import Measure
from bakeoff.core.text import plural
from bakeoff.core.trial import Trial
from bakeoff.engine.analysis.comparison.pairs import choose_test
from bakeoff.engine.analysis.comparison.picked import picked_from
from bakeoff.engine.analysis.comparison.score_matrix import ContenderResults, ScoreMatrix, known
from bakeoff.engine.analysis.comparison.sentences import GRADED
from bakeoff.engine.analysis.gate.config import RESPONSE, Amount, Criterion, GateConfig, Threshold
from bakeoff.engine.analysis.gate.coverage import Coverage, coverage, missing_share, why_undecided
from bakeoff.engine.analysis.gate.records import CaseResult, Check, Kind
from bakeoff.engine.run.versions import Lineage, Version
from bakeoff.engine.store import Store
from bakeoff.scoring.rouge import rouge_1
from bakeoff.scoring.stats.intervals import ALPHA
from bakeoff.scoring.stats.paired import differences, mcnemar
from bakeoff.scoring.trajectory import align, shows_calls
from bakeoff.scoring.turns import PlayedTurn, played_turns

_PICKED = "Some cases were picked, and those that were picked because they failed improve by chance, so all are needed."


def threshold_title(asked: Threshold) -> str:
    figure = asked.score if asked.statistic == "mean" else f"{asked.score}.{asked.statistic}"
    return f"{figure} at {'least' if asked.kind == 'min' else 'most'} {asked.limit.value:.12g}"


def check_threshold(
    store: Store, matrix: ScoreMatrix, results: ContenderResults, asked: Threshold, max_missing: float
) -> Check:
    """Check one contender against a `--min` or `--max`."""
    summed = asked.statistic == "total"
    measure = matrix.measure.model_copy(update={"unit": "count"}) if summed else matrix.measure
    limit = asked.limit.of(measure, f"--{asked.kind}")
    covered = coverage(store, matrix, results, results.values)
    n = len(known(covered.means))
    check = _check(covered, asked.kind, threshold_title(asked), asked.score, measure.unit, limit)
    # A total with any value missing would be too low, so none may be missing.
    if reason := why_undecided(covered.shares, 0 if summed else max_missing, covered.gaps):
        return check(outcome="undecided", reason=reason)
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
        reason=f"It is {format_number(value, limit)}, over {plural(n, 'case')}. {covered.gaps}".strip(),
        cases=_worst_cases(store, covered, beyond),
    )


def _statistic(name: str, covered: Coverage) -> float:
    """The mean is taken over cases, as in a comparison. Totals and percentiles are taken over trials."""
    if name == "mean":
        return float(known(covered.means).mean())
    values = np.sort(known(covered.values))
    if name == "total":
        return float(values.sum())
    percentile = int({"min": "p0", "max": "p100"}.get(name, name)[1:])
    return float(values[max(0, -(-percentile * len(values) // 100) - 1)])


def baseline_run(store: Store, run: Run, reference: str) -> Run:
    """Find the baseline. A tag or `last` skips the gated run, which would always pass against itself."""
    if (found := store.runs.get(reference)).id != run.id:
        return found
    for other in store.runs.all():
        if other.id != run.id and reference in ("last", other.tag):
            return other
    raise UserError(
        f"The baseline '{reference}' names only the gated run {run.id} itself. Run the baseline first, "
        "or name another. See the runs with: bakeoff list"
    )


def counterpart(store: Store, version: Version, baseline: Run, named: str | None) -> str:
    """The label of the baseline's contender to compare `version` with."""
    own, labels = version.contender, [each.label for each in baseline.contenders]
    alike = labels if len(labels) == 1 else [label for label in labels if own.answers_to(label)]
    alike = alike or [
        each.contender.label for each in Lineage(store).family(version) if each.run.id == baseline.id
    ]
    named = named and labels_meant(named, [baseline])[0]
    if (wanted := baseline.label_for(named or (alike[0] if len(alike) == 1 else own.label))) not in labels:
        raise UserError(
            f"The baseline {baseline.id} has no contender '{wanted}'.{suggest(wanted, labels)} "
            f"Name one with --baseline-contender: {', '.join(labels)}."
        )
    return wanted


def regression_title(score: str, config: GateConfig) -> str:
    title, margin = f"{score} not worse than the baseline", config.margin and config.margin.value
    return f"{title} by more than {margin:.12g}" if margin else title


def check_regression(
    store: Store, matrix: ScoreMatrix, new: ContenderResults, old: ContenderResults, config: GateConfig
) -> Check:
    """Fail if the observed mean got worse by more than the margin.

    The change need not be significant: requiring that would let every small run pass.
    """
    measure, margin = matrix.measure, _margin(matrix, config)
    after, before = (coverage(store, matrix, each, each.values) for each in (new, old))
    shares = np.minimum(np.nan_to_num(after.shares), np.nan_to_num(before.shares))
    shares[np.isnan(after.shares) & np.isnan(before.shares)] = np.nan
    changes = differences(after.means, before.means)
    n = len(known(changes))
    title = regression_title(measure.name, config)
    check = _check(after, "regression", title, measure.name, measure.unit, margin)
    check = partial(check, n=n, missing=missing_share(shares))
    gaps = [_unpaired(after, before), after.gaps, before.gaps]
    reason = why_undecided(shares, config.max_missing, *gaps)
    if picked_from(new, old) or picked_from(old, new):
        reason = " ".join(filter(None, [_PICKED, *gaps]))
    if reason := reason or _different_judges(store, measure.name, (new, old)):
        return check(outcome="undecided", reason=reason)
    sign, test = -1 if measure.better == "higher" else 1, choose_test(matrix)
    found = test.apply(*matrix.known(changes))
    worse = {place: sign * change for place, change in enumerate(changes.tolist()) if sign * change > 0}
    now, then = (float(each.means[~np.isnan(changes)].mean()) for each in (after, before))
    interval = ""
    if found.low is not None and found.high is not None:
        grouped = f", over groups by {matrix.cluster_by}" if matrix.cluster_by else ""
        interval = f" (95% interval {format_number(found.low)} to {format_number(found.high)}{grouped})"
        if (
            test.graded
            and found.p >= ALPHA
            and mcnemar(int((changes > 0).sum()), int((changes < 0).sum())) < ALPHA
        ):
            gaps.insert(0, GRADED)
    reason = (
        f"It went from {format_number(then, now)} to {format_number(now, then)} over {plural(n, 'case')}, a change of "
        f"{format_number(found.value, sign * margin)}{interval}. {len(worse):,} got worse, "
        f"{int((sign * known(changes) < 0).sum()):,} better."
    )
    return check(
        outcome="fail" if exceeds(sign * found.value, margin) else "pass",
        value=found.value,
        low=found.low,
        high=found.high,
        reason=" ".join(filter(None, [reason, *gaps])),
        cases=_worst_cases(store, after, worse, before),
    )


def _margin(matrix: ScoreMatrix, config: GateConfig) -> float:
    measure = matrix.measure
    if measure.better is None:
        raise UserError(
            f"{measure.name} has no better or worse direction. Limit it with --min or --max instead."
        )
    margin = (config.margin or Amount(0)).of(measure, "--margin")
    if measure.unit == "share" and margin == 1:
        raise UserError(f"{measure.name} cannot fall by more than 1. For one point, write --margin 0.01.")
    return margin


def _unpaired(after: Coverage, before: Coverage) -> str:
    """A sentence on the cases that only one side has. Empty if there are none."""
    unpaired, new, old = len(after.case_ids.keys() ^ before.case_ids.keys()), after.results, before.results
    if not unpaired and new.run.origin == old.run.origin == "import":
        unpaired = len(set(new.case.tolist()) ^ set(old.case.tolist()))
        return f"Only one of the two has logs of {plural(unpaired, 'case')}." if unpaired else ""
    return f"Only one of the runs has {plural(unpaired, 'case')}." if unpaired else ""


def _different_judges(store: Store, score: str, contenders: Sequence[ContenderResults]) -> str | None:
    """The message for runs scored by different judges, since a more lenient one could hide a regression."""
    ours, theirs = (
        {judge for _, _, judge in store.figures.scored_by(each.ids.tolist(), score) if judge}
        for each in contenders
    )
    judges = ", ".join(sorted(ours | theirs))
    if ours and theirs and ours != theirs:
        return f"The judges differ: {judges}. Score both runs with the same --judge."
    return None


_TOLERATED = {
    "exact": {"matched"},
    "inorder": {"matched", "extra"},
    "anyorder": {"matched", "extra", "out_of_order"},
}


def check_criterion(
    store: Store, matrix: ScoreMatrix, results: ContenderResults, asked: Criterion, max_missing: float
) -> Check:
    """Apply a criterion as ADK does: each case must reach the threshold, on average over turns and repeats."""
    cases = {case.id: case for case in store.runs.cases(results.run.id)}
    values = np.full(len(results.ids), np.nan)
    for at in np.flatnonzero(results.counted):
        trial = store.trials.get(int(results.ids[at]))
        values[at] = adk_score(asked, cases[trial.case], trial)
    covered = coverage(store, matrix._replace(measure=Measure(name=asked.name)), results, values)
    means = known(covered.means)
    title = f"{asked.name} at least {asked.threshold:.12g} in every case"
    check = _check(covered, "adk", title, asked.name, "share", asked.threshold)
    what, field = ("answer", "expected") if asked.name == RESPONSE else ("calls", "calls")
    turns = (turn for case in covered.case_ids.values() for turn in cases[case].turns)
    if all(getattr(turn, field) is None for turn in turns):
        return check(outcome="undecided", reason=f"No case has a reference for the {what}.")
    unseen = "The agent does not report its tool calls." * bool(np.isnan(values[results.counted]).any())
    if reason := why_undecided(covered.shares, max_missing, covered.gaps, unseen):
        return check(outcome="undecided", reason=reason)
    below = {at: -mean for at, mean in enumerate(covered.means.tolist()) if exceeds(asked.threshold, mean)}
    reached = f"{len(means) - len(below):,} of {plural(len(means), 'case')} reached it"
    return check(
        outcome="fail" if below else "pass",
        value=float(means.min()),
        reason=f"{reached}; the lowest is {format_number(means.min(), asked.threshold)}. {covered.gaps}".strip(),
        cases=_worst_cases(store, covered, below),
    )


def adk_score(asked: Criterion, case: Case, trial: Trial) -> float:
    """The trial's score as ADK computes it. NaN for a trajectory score if the agent reports no tool calls."""
    if trial.status != "ok":
        return 0.0
    turns = played_turns(case, trial)
    if asked.name == RESPONSE:
        return fmean(rouge_1(played.answer or "", played.turn.expected or "") for played in turns)
    return fmean(_calls_match(asked, played) for played in turns) if shows_calls(trial) else np.nan


def _calls_match(asked: Criterion, played: PlayedTurn) -> bool:
    # ADK reads a missing reference as "no calls", and missing arguments as "no arguments".
    wanted = [
        ReferenceCall(name=each.name, arguments=each.arguments or {}) for each in played.turn.calls or ()
    ]
    made = [event.call for event in played.events if isinstance(event, ToolCalled)]
    return {row.kind for row in align(wanted, made, asked.ignore_args)} <= _TOLERATED[asked.match_type]


def exceeds(value: float, limit: float) -> bool:
    """Whether `value` is above `limit` by more than rounding error, so that 8 of 10 passes a limit of 0.8."""
    return value > limit and not math.isclose(value, limit, rel_tol=1e-9, abs_tol=1e-15)


def format_number(value: float, beside: float | None = None) -> str:
    """Format `value` with enough digits to tell it apart from `beside`."""
    differs = beside is not None and (exceeds(value, beside) or exceeds(beside, value))
    digits = max(3, len(f"{abs(value):.0f}"))
    while differs and digits < 12 and f"{value:.{digits}g}" == f"{beside:.{digits}g}":
        digits += 1
    return f"{value + 0.0:.{digits}g}"


def _check(covered: Coverage, kind: Kind, name: str, score: str, unit: str, limit: float) -> partial[Check]:
    """A `Check` with the fields that are known before it is decided."""
    check = partial(Check, kind=kind, name=name, score=score, unit=unit, limit=limit)
    label, n = covered.results.contender.label, len(known(covered.means))
    return partial(check, contender=label, n=n, missing=missing_share(covered.shares))


def _worst_cases(
    store: Store, covered: Coverage, excess: Mapping[int, float], baseline: Coverage | None = None
) -> tuple[CaseResult, ...]:
    """List the cases in `excess`, which maps a case's position to how far it missed, worst first."""
    prompts = {row.id: row.prompt for row in store.runs.case_rows(covered.results.run.id)} if excess else {}
    return tuple(
        CaseResult(
            case=covered.case_ids[place],
            prompt=prompts[covered.case_ids[place]],
            value=float(covered.means[place]),
            baseline=float(baseline.means[place]) if baseline else None,
        )
        for place in sorted(excess, key=lambda place: -excess[place])
    )
