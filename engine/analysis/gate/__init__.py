"""Deciding whether a run is good enough to release. docs/reference/gate.md gives the rules.

`config` holds what the user asked for, `checks` runs each kind of check, `coverage` counts missing data,
and `records` holds the result, which `engine/export/gate.py` writes out.
"""

from collections.abc import Iterator, Sequence
from itertools import product

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run, labels_meant
from bakeoff.engine.analysis.comparison.caveats import caveats
from bakeoff.engine.analysis.comparison.review import review_notes
from bakeoff.engine.analysis.comparison.score_matrix import SPEND, load
from bakeoff.engine.analysis.gate.checks import (
    baseline_run,
    check_criterion,
    check_regression,
    check_threshold,
    counterpart,
    regression_title,
    threshold_title,
)
from bakeoff.engine.analysis.gate.config import GateConfig
from bakeoff.engine.analysis.gate.records import Check, Decision, Outcome
from bakeoff.engine.run.versions import Version
from bakeoff.engine.store import Store

_Gated = Sequence[tuple[str, str]]  # the contenders being gated, as (run, label)
_WORST_FIRST: tuple[Outcome, ...] = ("fail", "undecided", "pass")


def gate(store: Store, reference: str, config: GateConfig) -> Decision:
    """Run every check in `config` on the run that `reference` names. The worst outcome is the decision."""
    run = store.runs.get(reference)
    baseline = baseline_run(store, run, config.baseline) if config.baseline else run
    gated = [(run.id, label) for label in _gated_contenders(run, config)]
    checks = list(_incomplete(run, "run", config.adk.runs if config.adk else 1))
    checks += _incomplete(baseline, "baseline", 1) if baseline.id != run.id else ()
    checks += _limit_checks(store, run, gated, config)
    limited = {asked.score for asked in config.thresholds if not _missing_score(store, run, asked.score)}
    matrices = (load(store, [run.id], score, gated, config.labels) for score in sorted(limited))
    warnings = [note for matrix in matrices for note in review_notes(store, matrix)]
    for check, differences in _regressions(store, run, gated, baseline, config) if config.compares else ():
        checks.append(check)
        warnings += differences
    return Decision(
        outcome=min((check.outcome for check in checks), key=_WORST_FIRST.index, default="undecided"),
        run=run.id,
        tag=run.tag,
        git_commit=run.git_commit,
        git_dirty=run.git_dirty,
        baseline=baseline.id if config.compares else None,
        max_missing=config.max_missing,
        checks=tuple(checks),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _gated_contenders(run: Run, config: GateConfig) -> list[str]:
    labels = [each.label for each in run.contenders]
    named = list(dict.fromkeys(run.contender(name).label for name in config.contenders))
    asked = None if config.baseline else config.baseline_contender
    within = asked and labels_meant(asked, [run])[0]
    gated = named or [label for label in labels if label != within]
    if not gated or within in gated:
        raise UserError(
            f"{within} cannot be its own baseline. Name another contender, or a run with --baseline."
        )
    return gated


def _incomplete(run: Run, part: str, runs: int) -> Iterator[Check]:
    """Yield an undecided check if the run is unfinished or partial. --max-missing does not excuse that."""
    if run.going:
        reason = f"Run {run.id} is still {run.state}. Wait for it to end."
    elif run.experiment.dry_run:
        reason = f"Run {run.id} is a dry run, which has only a few of the cases. Run it in full."
    elif run.rerun and run.rerun.picked and run.experiment.case_ids:
        reason = (
            f"Run {run.id} has only picked cases, and cases that were picked because they failed improve by "
            f"chance alone. Run the others: bakeoff resume {run.id} --rest"
        )
    elif run.experiment.repeats < runs:
        reason = f"ADK's config asks for {runs} runs of each case. Add them: bakeoff resume {run.id} --repeats {runs}"
    else:
        return
    yield Check(kind="run", name=f"the {part} is complete", outcome="undecided", reason=reason)


def _limit_checks(store: Store, run: Run, gated: _Gated, config: GateConfig) -> Iterator[Check]:
    """Yield each contender's check against each threshold, and then against each of ADK's criteria."""
    for asked in config.thresholds:
        if absent := _missing_score(store, run, asked.score):
            name = threshold_title(asked)
            yield Check(kind=asked.kind, name=name, score=asked.score, outcome="undecided", reason=absent)
            continue
        matrix = load(store, [run.id], asked.score, gated, config.labels)
        for results in matrix.contenders:
            yield check_threshold(store, matrix, results, asked, config.max_missing)
    if config.adk:
        # Loaded only for its list of trials: ADK's scores are not stored.
        matrix = load(store, [run.id], "seconds", gated, config.labels)
        for criterion, results in product(config.adk.criteria, matrix.contenders):
            yield check_criterion(store, matrix, results, criterion, config.max_missing)


def _regressions(
    store: Store, run: Run, gated: _Gated, baseline: Run, config: GateConfig
) -> Iterator[tuple[Check, Sequence[str]]]:
    """Yield each contender's check against the baseline, with warnings about how the two runs differ."""
    score = config.score or run.primary
    versions = [Version(run, run.contender(label)) for _, label in gated]
    pairs = [
        (own, (baseline.id, counterpart(store, version, baseline, config.baseline_contender)))
        for own, version in zip(gated, versions, strict=True)
    ]
    if absent := _missing_score(store, run, score) or _missing_score(store, baseline, score):
        name = regression_title(score, config)
        yield Check(kind="regression", name=name, score=score, outcome="undecided", reason=absent), ()
        return
    for sides in pairs:
        matrix = load(store, list(dict(sides)), score, sides, config.labels, config.cluster_by)
        results = {(each.run.id, each.contender.label): each for each in matrix.contenders}
        new, old = (results[side] for side in sides)
        yield check_regression(store, matrix, new, old, config), caveats(store, matrix, ())


def _missing_score(store: Store, run: Run, score: str) -> str | None:
    """The message for a score that the run does not have, or None if it has it."""
    offered = list(dict.fromkeys([run.primary, *store.scores.measures(run.id), *SPEND]))
    offered += [f"{name}@{judge}" for name, judge in store.scores.judges(run.id)] if "@" in score else []
    if score in offered:
        return None
    return (
        f"Run {run.id} has no score '{score}'.{suggest(score, offered)} It has: {', '.join(offered)}. "
        f"Add others with: bakeoff score {run.id} --scorer NAME"
    )
