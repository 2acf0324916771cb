"""The trials to compare, as arrays, with the cases of all runs lined up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run
from bakeoff.core.score import Measure
from bakeoff.core.trial import Contender
from bakeoff.engine.analysis.comparison.cases import Cases, line_up
from bakeoff.engine.analysis.comparison.contender_results import ContenderResults, known
from bakeoff.engine.store import Store
from bakeoff.scoring.stats.intervals import Values

SPEND = {
    "tokens": Measure(name="tokens", unit="tokens", better="lower", summary="Tokens in and out."),
    "seconds": Measure(name="seconds", unit="seconds", better="lower", summary="Working time."),
    "cost_usd": Measure(name="cost_usd", unit="usd", better="lower", summary="US dollars."),
}
"""What can be compared like a score, though no scorer gives it."""


class ScoreMatrix(NamedTuple):
    runs: list[Run]
    contenders: list[ContenderResults]
    cases: Cases
    measure: Measure
    """Of the compared score."""
    measures: dict[str, Measure]
    """Of every score that has values."""
    bounded: bool
    """The compared score runs from 0 to 1."""
    binary: bool
    """It is only ever 0 or 1."""


def load(
    store: Store,
    references: Sequence[str],
    score: str | None,
    contenders: Sequence[tuple[str, str]],
    labels: Mapping[str, Sequence[str]],
) -> ScoreMatrix:
    if not references:
        raise UserError("Name at least one run to compare. See them with: bakeoff list")
    runs = [store.runs.get(reference) for reference in references]
    chosen = _chosen(runs, [(store.runs.get(run).id, label) for run, label in contenders])
    distinct = list({run.id: run for run in runs}.values())
    cases = line_up(store, distinct, labels)
    declared = {name: each for run in distinct for name, each in store.scores.measures(run.id).items()}
    measure = _measure(score or runs[0].primary, runs[0].primary, declared)
    if measure.name not in declared and "@" in measure.name:
        _check_judge(store, distinct, measure.name)
    measures = {name: each for name, each in declared.items() if each.unit != "category"}
    loaded = []
    for name, (run, contender) in zip(_names(chosen), chosen, strict=True):
        columns = store.figures.columns(run.id, contender.label)
        results = ContenderResults(
            name, run, contender, columns, cases.places[run.id], len(cases.rows), measures
        )
        results.values = _values(store, results, measure.name)
        loaded.append(results)
    values = known(np.concatenate([np.empty(0), *(results.values for results in loaded)]))
    bounded = measure.unit == "share" and bool(((values >= 0) & (values <= 1)).all())
    if measure.unit == "share" and not bounded:
        measure = measure.model_copy(update={"unit": "number"})
    binary = bounded and bool(((values == 0) | (values == 1)).all())
    return ScoreMatrix(runs, loaded, cases, measure, measures, bounded, binary)


def _chosen(runs: Sequence[Run], wanted: Sequence[tuple[str, str]]) -> list[tuple[Run, Contender]]:
    offered = [(run, contender) for run in runs for contender in run.contenders]
    for run_id, label in wanted:
        labels = [contender.label for run, contender in offered if run.id == run_id]
        if label not in labels:
            raise UserError(
                f"The runs compared have no contender '{label}' in {run_id}.{suggest(label, labels)} "
                f"Known there: {', '.join(labels) or 'none'}."
            )
    return [(run, each) for run, each in offered if not wanted or (run.id, each.label) in wanted]


def _names(chosen: Sequence[tuple[Run, Contender]]) -> list[str]:
    uses = Counter(contender.label for _, contender in chosen)
    names: list[str] = []
    for run, contender in chosen:
        stem = contender.label if uses[contender.label] == 1 else f"{contender.label} ({run.id})"
        name, copy = stem, 1
        while name in names:
            copy += 1
            name = f"{stem} #{copy}"
        names.append(name)
    return names


def _measure(name: str, primary: str, declared: Mapping[str, Measure]) -> Measure:
    # A run declares its measures as it scores, so at its start even the primary one may be missing.
    offered = {primary: Measure(name=primary), **SPEND, **declared}
    base = name if name in declared else name.partition("@")[0]
    usable = [each.name for each in offered.values() if each.unit != "category"]
    if base not in usable:
        problem = "is a category, which has no mean" if base in offered else "is not a score of these runs"
        raise UserError(f"'{base}' {problem}.{suggest(base, usable)} Known: {', '.join(usable)}.")
    return offered[base].model_copy(update={"name": name})


def _check_judge(store: Store, runs: Sequence[Run], name: str) -> None:
    base, _, judge = name.partition("@")
    judges = dict.fromkeys(
        each for run in runs for score, each in store.scores.judges(run.id) if score == base
    )
    if judge not in judges:
        raise UserError(
            f"'{judge}' has not given {base}.{suggest(judge, judges)} Known: {', '.join(judges) or 'none'}."
        )


def _values(store: Store, results: ContenderResults, name: str) -> Values:
    base, _, judge = name.partition("@")
    if judge and name not in results.scores:
        given = store.figures.judged(trials := results.ids.tolist(), base, judge)
        return results.column([given.get(trial) for trial in trials])
    return (results.spend | results.scores).get(name, results.values)
