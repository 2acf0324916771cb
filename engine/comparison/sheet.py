"""The trials to compare, as arrays, with the cases of all runs lined up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run
from bakeoff.core.score import Measure
from bakeoff.core.trial import COUNTED, Contender
from bakeoff.engine.comparison.cases import Cases, line_up
from bakeoff.engine.store import Store
from bakeoff.engine.store.figures import Columns
from bakeoff.scoring.stats.intervals import Values

SPEND = {
    "tokens": Measure(name="tokens", unit="tokens", better="lower", summary="Tokens in and out."),
    "seconds": Measure(name="seconds", unit="seconds", better="lower", summary="Working time."),
    "cost_usd": Measure(name="cost_usd", unit="usd", better="lower", summary="US dollars."),
}
"""What can be compared like a score, though no scorer gives it."""


@dataclass(eq=False)
class Entrant:
    """A contender's trials. Arrays by trial line up with `columns`; NaN marks what is unknown or left out."""

    name: str
    run: Run
    contender: Contender
    columns: Columns
    case: NDArray[np.intp]
    """Each trial's place among the sheet's cases; -1 if the label filter leaves it out."""
    size: int
    """How many cases the sheet has."""
    values: Values
    """The compared score, by trial."""

    @cached_property
    def counted(self) -> NDArray[np.bool_]:
        return np.array([status in COUNTED for status in self.columns.statuses], bool) & (self.case >= 0)

    @cached_property
    def ids(self) -> NDArray[np.int64]:
        return np.array(self.columns.ids, np.int64)

    def column(self, values: Sequence[float | None]) -> Values:
        return np.where(self.counted, np.array(values, float), np.nan)

    def score(self, name: str) -> Values:
        return self.column([scores.get(name) for scores in self.columns.scores])

    @cached_property
    def spend(self) -> dict[str, Values]:
        """By trial, for each name in SPEND and for both halves of the tokens."""
        names = ("tokens_in", "tokens_out", "seconds", "cost_usd")
        spend = {name: self.column(getattr(self.columns, name)) for name in names}
        return spend | {"tokens": spend["tokens_in"] + spend["tokens_out"]}

    def sums(self, values: Values) -> Values:
        """By case: the sum over its repeats."""
        known = ~np.isnan(values)
        return np.bincount(self.case[known], values[known], self.size).astype(float)

    def by_case(self, values: Values) -> Values:
        """The mean over each case's repeats."""
        with np.errstate(invalid="ignore"):
            return self.sums(values) / self.sums(values * 0 + 1)

    @cached_property
    def means(self) -> Values:
        """The compared score, by case."""
        return self.by_case(self.values)

    @cached_property
    def repeats(self) -> Values:
        """How many scored trials each case has."""
        return self.sums(self.values * 0 + 1)

    @cached_property
    def spend_by_case(self) -> dict[str, Values]:
        return {name: self.by_case(self.spend[name]) for name in ("tokens", "cost_usd")}


class Sheet(NamedTuple):
    runs: list[Run]
    entrants: list[Entrant]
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
) -> Sheet:
    if not references:
        raise UserError("Name at least one run to compare. See them with: bakeoff list")
    runs = [store.runs.get(reference) for reference in references]
    chosen = _chosen(runs, [(store.runs.get(run).id, label) for run, label in contenders])
    distinct = list({run.id: run for run in runs}.values())
    # Trials before cases, so that a run which is being extended shows no trial without its case.
    columns = [store.figures.columns(run.id, contender.label) for run, contender in chosen]
    cases = line_up(store, distinct, labels)
    declared = {name: each for run in distinct for name, each in store.scores.measures(run.id).items()}
    measure = _measure(score or runs[0].primary, runs[0].primary, declared)
    entrants = []
    for name, (run, contender), own in zip(_names(chosen), chosen, columns, strict=True):
        place = np.array([cases.places[run.id].get(case, -1) for case in own.cases], np.intp)
        entrant = Entrant(name, run, contender, own, place, len(cases.rows), np.empty(0))
        entrant.values = _values(store, entrant, measure.name, declared)
        entrants.append(entrant)
    values = known(np.concatenate([np.empty(0), *(entrant.values for entrant in entrants)]))
    bounded = measure.unit == "share" and bool(((values >= 0) & (values <= 1)).all())
    if measure.unit == "share" and not bounded:
        measure = measure.model_copy(update={"unit": "number"})
    measures = {name: each for name, each in declared.items() if each.unit != "category"}
    binary = bounded and bool(((values == 0) | (values == 1)).all())
    return Sheet(runs, entrants, cases, measure, measures, bounded, binary)


def known(values: Values) -> Values:
    return values[~np.isnan(values)]


def mean(values: Values) -> float | None:
    return float(present.mean()) if len(present := known(values)) else None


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


def _values(store: Store, entrant: Entrant, name: str, declared: Mapping[str, Measure]) -> Values:
    base, _, judge = name.partition("@")
    if name not in declared and judge:
        given = store.figures.judged(entrant.columns.ids, base, judge)
        return entrant.column([given.get(trial) for trial in entrant.columns.ids])
    return entrant.spend[name] if name in SPEND and name not in declared else entrant.score(name)
