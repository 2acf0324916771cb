"""Whether a run is good enough to go ahead with. docs/gate.md gives the rules.

`gate_config` is what is asked, `records` what was found, and `reports` writes that out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run
from bakeoff.engine.analysis.comparison.caveats import caveats
from bakeoff.engine.analysis.comparison.contender_results import ContenderResults
from bakeoff.engine.analysis.comparison.score_matrix import SPEND, ScoreMatrix, load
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
from bakeoff.engine.store import Store

_WORST_FIRST: tuple[Outcome, ...] = ("fail", "undecided", "pass")


def gate(store: Store, reference: str, gate_config: GateConfig) -> Decision:
    run = store.runs.get(reference)
    baseline = baseline_run(store, run, gate_config.baseline) if gate_config.baseline else run
    subject = _Subject(store, run, _gated(run, gate_config), gate_config)
    checks = list(_unfit(run, "run", gate_config.adk.runs if gate_config.adk else 1))
    checks += _unfit(baseline, "baseline", 1) if baseline.id != run.id else ()
    checks += [*subject.limits(), *subject.adk_criteria()]
    warnings: list[str] = []
    for check, cautions in subject.regressions(baseline) if gate_config.compares else ():
        checks.append(check)
        warnings += cautions
    return Decision(
        outcome=min((check.outcome for check in checks), key=_WORST_FIRST.index, default="undecided"),
        run=run.id,
        tag=run.tag,
        git_commit=run.git_commit,
        git_dirty=run.git_dirty,
        baseline=baseline.id if gate_config.compares else None,
        max_missing=gate_config.max_missing,
        checks=tuple(checks),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _gated(run: Run, gate_config: GateConfig) -> list[str]:
    labels = [each.label for each in run.contenders]
    named = [run.contender(label).label for label in dict.fromkeys(gate_config.contenders)]
    within = None if gate_config.baseline else gate_config.baseline_contender
    gated = named or [label for label in labels if label != within]
    if not gated or within in gated:
        raise UserError(
            f"{within} cannot be its own baseline. Name another contender, or a run with --baseline."
        )
    return gated


def _unfit(run: Run, part: str, runs: int) -> Iterator[Check]:
    """What no share of missing values makes up for."""
    if run.state in ("running", "paused"):
        reason = f"Run {run.id} is still {run.state}. Wait for it to end."
    elif run.experiment.dry_run:
        reason = f"Run {run.id} is a dry run, which has only a few of the cases. Run it in full."
    elif run.experiment.repeats < runs:
        reason = f"ADK's config asks for {runs} runs of each case. Add them: bakeoff resume {run.id} --repeats {runs}"
    else:
        return
    yield Check(kind="run", name=f"the {part} is complete", outcome="undecided", reason=reason)


@dataclass(frozen=True)
class _Subject:
    store: Store
    run: Run
    labels: Sequence[str]
    gate_config: GateConfig

    def limits(self) -> Iterator[Check]:
        for asked in self.gate_config.thresholds:
            if absent := _absence(self.store, self.run, asked.score):
                name = threshold_title(asked)
                yield Check(kind=asked.kind, name=name, score=asked.score, outcome="undecided", reason=absent)
                continue
            matrix = self._matrix(asked.score)
            for results in matrix.contenders:
                yield check_threshold(self.store, matrix, results, asked, self.gate_config.max_missing)

    def adk_criteria(self) -> Iterator[Check]:
        for asked in self.gate_config.adk.criteria if self.gate_config.adk else ():
            matrix = self._matrix("seconds")  # any will do: ADK's scores are not stored
            for results in matrix.contenders:
                yield check_criterion(self.store, matrix, results, asked, self.gate_config.max_missing)

    def regressions(self, baseline: Run) -> Iterator[tuple[Check, Sequence[str]]]:
        """Each with what differs between the two runs."""
        store, gate_config, score = self.store, self.gate_config, self.gate_config.score or self.run.primary
        pairs = {own: counterpart(own, baseline, gate_config.baseline_contender) for own in self.labels}
        if absent := _absence(store, self.run, score) or _absence(store, baseline, score):
            name = regression_title(score, gate_config)
            yield Check(kind="regression", name=name, score=score, outcome="undecided", reason=absent), ()
            return
        for own, other in pairs.items():
            sides = [(self.run.id, own), (baseline.id, other)]
            matrix = load(store, list(dict(sides)), score, sides, gate_config.labels)
            new, old = (_results(matrix, *side) for side in sides)
            yield (
                check_regression(store, matrix, new, old, gate_config),
                caveats(store, matrix, ()),
            )

    def _matrix(self, score: str) -> ScoreMatrix:
        chosen = [(self.run.id, label) for label in self.labels]
        return load(self.store, [self.run.id], score, chosen, self.gate_config.labels)


def _results(matrix: ScoreMatrix, run: str, label: str) -> ContenderResults:
    return next(each for each in matrix.contenders if (each.run.id, each.contender.label) == (run, label))


def _absence(store: Store, run: Run, score: str) -> str | None:
    offered = list(dict.fromkeys([run.primary, *store.scores.measures(run.id), *SPEND]))
    offered += [f"{name}@{judge}" for name, judge in store.scores.judges(run.id)] if "@" in score else []
    if score in offered:
        return None
    return (
        f"Run {run.id} has no score '{score}'.{suggest(score, offered)} It has: {', '.join(offered)}. "
        f"Add others with: bakeoff score {run.id} --scorer NAME"
    )
