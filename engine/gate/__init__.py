"""Whether a run is good enough to go ahead with. docs/gate.md gives the rules.

`demands` is what is asked, `records` what was found, and `reports` writes that out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run
from bakeoff.engine.comparison.caveats import caveats
from bakeoff.engine.comparison.entrant import Entrant
from bakeoff.engine.comparison.sheet import SPEND, Sheet, load
from bakeoff.engine.gate import regression, thresholds
from bakeoff.engine.gate.adk import check_criterion
from bakeoff.engine.gate.demands import Demands
from bakeoff.engine.gate.records import Check, Decision, Outcome
from bakeoff.engine.store import Store

_WORST_FIRST: tuple[Outcome, ...] = ("fail", "undecided", "pass")


def gate(store: Store, reference: str, demands: Demands) -> Decision:
    run = store.runs.get(reference)
    baseline = regression.baseline_run(store, run, demands.baseline) if demands.baseline else run
    subject = _Subject(store, run, _gated(run, demands), demands)
    checks = list(_unfit(run, "run", demands.adk.runs if demands.adk else 1))
    checks += _unfit(baseline, "baseline", 1) if baseline.id != run.id else ()
    checks += [*subject.limits(), *subject.adk_criteria()]
    warnings: list[str] = []
    for check, cautions in subject.regressions(baseline) if demands.compares else ():
        checks.append(check)
        warnings += cautions
    return Decision(
        outcome=min((check.outcome for check in checks), key=_WORST_FIRST.index, default="undecided"),
        run=run.id,
        tag=run.tag,
        git_commit=run.git_commit,
        git_dirty=run.git_dirty,
        baseline=baseline.id if demands.compares else None,
        max_missing=demands.max_missing,
        checks=tuple(checks),
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _gated(run: Run, demands: Demands) -> list[str]:
    labels = [each.label for each in run.contenders]
    named = [run.contender(label).label for label in dict.fromkeys(demands.contenders)]
    within = None if demands.baseline else demands.baseline_contender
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
    demands: Demands

    def limits(self) -> Iterator[Check]:
        for asked in self.demands.thresholds:
            if absent := _absence(self.store, self.run, asked.score):
                name = thresholds.title(asked)
                yield Check(kind=asked.kind, name=name, score=asked.score, outcome="undecided", reason=absent)
                continue
            sheet = self._sheet(asked.score)
            for entrant in sheet.entrants:
                yield thresholds.check_threshold(self.store, sheet, entrant, asked, self.demands.max_missing)

    def adk_criteria(self) -> Iterator[Check]:
        for asked in self.demands.adk.criteria if self.demands.adk else ():
            sheet = self._sheet("seconds")  # any will do: ADK's scores are not stored
            for entrant in sheet.entrants:
                yield check_criterion(self.store, sheet, entrant, asked, self.demands.max_missing)

    def regressions(self, baseline: Run) -> Iterator[tuple[Check, Sequence[str]]]:
        """Each with what differs between the two runs."""
        store, demands, score = self.store, self.demands, self.demands.score or self.run.primary
        pairs = {
            own: regression.counterpart(own, baseline, demands.baseline_contender) for own in self.labels
        }
        if absent := _absence(store, self.run, score) or _absence(store, baseline, score):
            name = regression.title(score, demands)
            yield Check(kind="regression", name=name, score=score, outcome="undecided", reason=absent), ()
            return
        for own, other in pairs.items():
            sides = [(self.run.id, own), (baseline.id, other)]
            sheet = load(store, list(dict(sides)), score, sides, demands.labels)
            new, old = (_entrant(sheet, *side) for side in sides)
            yield regression.check_regression(store, sheet, new, old, demands), caveats(store, sheet, ())

    def _sheet(self, score: str) -> Sheet:
        chosen = [(self.run.id, label) for label in self.labels]
        return load(self.store, [self.run.id], score, chosen, self.demands.labels)


def _entrant(sheet: Sheet, run: str, label: str) -> Entrant:
    return next(each for each in sheet.entrants if (each.run.id, each.contender.label) == (run, label))


def _absence(store: Store, run: Run, score: str) -> str | None:
    offered = list(dict.fromkeys([run.primary, *store.scores.measures(run.id), *SPEND]))
    offered += [f"{name}@{judge}" for name, judge in store.scores.judges(run.id)] if "@" in score else []
    if score in offered:
        return None
    return (
        f"Run {run.id} has no score '{score}'.{suggest(score, offered)} It has: {', '.join(offered)}. "
        f"Add others with: bakeoff score {run.id} --scorer NAME"
    )
