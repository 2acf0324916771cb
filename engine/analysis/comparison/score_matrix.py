"""Loading the trials to compare as arrays, with the cases of all runs matched by their content."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run
from bakeoff.core.grouping import NO_GROUPS, group_numbers
from bakeoff.core.score import Measure
from bakeoff.core.trial import COUNTED, Contender
from bakeoff.engine.store import Store
from bakeoff.engine.store.figures import CaseKey, Columns
from bakeoff.scoring.stats.groups import Groups
from bakeoff.scoring.stats.intervals import Values


class Cases(NamedTuple):
    rows: list[CaseKey]
    """Each distinct case in order, as it appears in the first run that has it."""
    positions: dict[str, dict[str, int]]
    """For each run and case id, the case's index in `rows`. Cases that the label filter excludes are omitted."""
    labels: list[str]
    """The name of every label, including those of excluded cases."""
    copies: int
    """How many cases have the same content and labels as an earlier one in their run."""


class ContenderResults:
    """One contender's trials, as arrays. NaN marks an unknown figure, and every figure of a trial that is left out."""

    def __init__(
        self, name: str, run: Run, contender: Contender, columns: Columns, cases: Cases, scores: Iterable[str]
    ) -> None:
        self.name, self.run, self.contender = name, run, contender
        self.cases = len(cases.rows)
        """The number of cases in the comparison."""
        # The other attributes have one entry for each trial.
        self.ids = np.array(columns.ids, np.int64)
        self.statuses = columns.statuses
        self.actors = columns.actors
        self.case = np.array([cases.positions[run.id].get(case, -1) for case in columns.cases], np.intp)
        """The index of the trial's case in `Cases.rows`, or -1 if the label filter excludes it."""
        self.counted = np.array([status in COUNTED for status in self.statuses], bool) & (self.case >= 0)
        names = ("tokens_in", "tokens_out", "seconds", "first_token", "cost_usd")
        self.spend = {name: self.column(getattr(columns, name)) for name in names}
        self.spend["tokens"] = self.spend["tokens_in"] + self.spend["tokens_out"]
        self.scores = {name: self.column([own.get(name) for own in columns.scores]) for name in scores}
        self.values = np.full(len(self.ids), np.nan)
        """The compared score. Set it before reading `means` or `repeats`, which are cached."""
        self.missing = np.zeros(len(self.ids), bool)
        """The trials that should have the compared score, but ended in error or are unscored."""

    def column(self, values: Sequence[float | None]) -> Values:
        return np.where(self.counted, np.array(values, float), np.nan)

    def sums(self, values: Values) -> Values:
        """The sum over each case's repeats."""
        present = ~np.isnan(values)
        return np.bincount(self.case[present], values[present], self.cases).astype(float)

    def counts(self, values: Values) -> Values:
        """How many of each case's repeats have a value."""
        return np.bincount(self.case[~np.isnan(values)], minlength=self.cases).astype(float)

    def by_case(self, values: Values) -> Values:
        """The mean over each case's repeats."""
        with np.errstate(invalid="ignore"):
            return self.sums(values) / self.counts(values)

    @cached_property
    def means(self) -> Values:
        """The compared score's mean for each case."""
        return self.by_case(self.values)

    @cached_property
    def repeats(self) -> Values:
        """How many scored trials each case has."""
        return self.counts(self.values)

    def only(self, cases: NDArray[np.bool_]) -> "ContenderResults":
        """The same results, with the compared score of all other cases left out."""
        part, kept = copy(self), cases[self.case]
        part.values, part.missing = np.where(kept, self.values, np.nan), self.missing & kept
        part.means, part.repeats = part.by_case(part.values), part.counts(part.values)
        return part

    def means_with(self, filler: float) -> Values:
        """`means`, if every missing trial had this score."""
        return self.by_case(np.where(self.missing, filler, self.values)) if self.missing.any() else self.means

    @cached_property
    def spend_by_case(self) -> dict[str, Values]:
        return {name: self.by_case(self.spend[name]) for name in ("tokens", "cost_usd")}


def known(values: Values) -> Values:
    return values[~np.isnan(values)]


def mean(values: Values) -> float | None:
    return float(present.mean()) if len(present := known(values)) else None


UNLABELLED = "(none)"


def _match_cases(store: Store, runs: Sequence[Run], wanted: Mapping[str, Sequence[str]]) -> Cases:
    rows: list[CaseKey] = []
    index: dict[tuple[str, int], int] = {}
    positions: dict[str, dict[str, int]] = {}
    for run in runs:
        seen: dict[str, int] = {}
        positions[run.id] = own = {}
        for case in run.compared(store.figures.case_keys(run.id)):
            # Imported logs of one task are repeats of one case. In a dataset, two cases with the same text may
            # differ in their environment, so the second copy is matched with the second in another run.
            seen[case.key] = 0 if run.origin == "import" else seen.get(case.key, -1) + 1
            own[case.id] = index.setdefault((case.key, seen[case.key]), len(rows))
            if own[case.id] == len(rows):
                rows.append(case)
    labels = sorted({name for case in rows for name in case.labels})
    if wanted:
        kept = {old: new for new, old in enumerate(_matching(rows, wanted, labels))}
        rows = [rows[old] for old in kept]
        positions = {
            run: {case: kept[old] for case, old in own.items() if old in kept}
            for run, own in positions.items()
        }
    return Cases(rows, positions, labels, _count_duplicates(rows))


def check_label(name: str, labels: Sequence[str]) -> None:
    if name not in labels:
        raise UserError(
            f"These cases have no label '{name}'.{suggest(name, labels)} Known: {', '.join(labels) or 'none'}."
        )


def _matching(rows: Sequence[CaseKey], wanted: Mapping[str, Sequence[str]], labels: list[str]) -> list[int]:
    for name, values in wanted.items():
        check_label(name, labels)
        present = list(dict.fromkeys(case.labels.get(name, UNLABELLED) for case in rows))
        for value in values:
            if value not in present:
                listed = ", ".join(present[:12]) + (", …" if len(present) > 12 else "")
                raise UserError(f"No case has {name}={value}.{suggest(value, present)} Known: {listed}.")
    matching = [
        place
        for place, case in enumerate(rows)
        if all(case.labels.get(name, UNLABELLED) in values for name, values in wanted.items())
    ]
    if not matching:
        asked = " and ".join(f"{name}={','.join(values)}" for name, values in wanted.items())
        raise UserError(f"No case has {asked}. Loosen the filter.")
    return matching


def _count_duplicates(rows: Sequence[CaseKey]) -> int:
    uses = Counter(case.key for case in rows)
    alike = [(case.key, *sorted(case.labels.items())) for case in rows if uses[case.key] > 1]
    return len(alike) - len(set(alike))


SPEND = {
    "tokens": Measure(name="tokens", unit="tokens", better="lower", summary="Tokens in and out."),
    "seconds": Measure(name="seconds", unit="seconds", better="lower", summary="Working time."),
    "cost_usd": Measure(name="cost_usd", unit="usd", better="lower", summary="US dollars."),
}
"""The amounts that can be compared like scores, though no scorer gives them."""


class ScoreMatrix(NamedTuple):
    runs: list[Run]
    contenders: list[ContenderResults]
    cases: Cases
    measure: Measure
    """The definition of the compared score."""
    measures: dict[str, Measure]
    """The definition of every numeric score."""
    bounded: bool
    """The compared score runs from 0 to 1."""
    binary: bool
    """The compared score is only ever 0 or 1."""
    cluster_by: str | None = None
    """The label whose values are the groups that count as the sample."""
    groups: Groups | None = None
    """Each case's group, if there is such a label."""

    def known(self, by_case: Values) -> tuple[Values, Groups | None]:
        """The values that are known, and the groups of their cases: the arguments of a `PairedTest`."""
        present = ~np.isnan(by_case)
        return by_case[present], None if self.groups is None else self.groups[present]

    def subset(self, places: Sequence[int]) -> "ScoreMatrix":
        """The matrix to use with the values of only these cases. Within one group, its cases are the sample."""
        groups = None if self.groups is None else self.groups[list(places)]
        return self._replace(groups=groups if groups is not None and len(set(groups.tolist())) > 1 else None)


def load(
    store: Store,
    references: Sequence[str],
    score: str | None,
    contenders: Sequence[tuple[str, str]],
    labels: Mapping[str, Sequence[str]],
    cluster_by: str | None = None,
) -> ScoreMatrix:
    if not references:
        raise UserError("Name at least one run to compare. See them with: bakeoff list")
    runs = [store.runs.get(reference) for reference in references]
    wanted = ((store.runs.get(run), label) for run, label in contenders)
    chosen = _select_contenders(runs, [(run.id, run.label_for(label)) for run, label in wanted])
    distinct = list({run.id: run for run in runs}.values())
    cases = _match_cases(store, distinct, labels)
    declared = {name: each for run in distinct for name, each in store.scores.measures(run.id).items()}
    measure = _find_measure(score or runs[0].primary, runs[0].primary, declared)
    if measure.name not in declared and "@" in measure.name:
        _check_judge(store, distinct, measure.name)
    measures = {name: each for name, each in declared.items() if each.unit != "category"}
    loaded = []
    for name, (run, contender) in zip(_unique_names(chosen), chosen, strict=True):
        columns = store.figures.columns(run.id, contender.label)
        results = ContenderResults(name, run, contender, columns, cases, measures)
        results.values = _values(store, results, measure.name)
        results.missing = _missing(store, results, measure.name)
        loaded.append(results)
    values = known(np.concatenate([np.empty(0), *(results.values for results in loaded)]))
    bounded = measure.unit == "share" and bool(((values >= 0) & (values <= 1)).all())
    if measure.unit == "share" and not bounded:
        measure = measure.model_copy(update={"unit": "number"})
    binary = bounded and bool(((values == 0) | (values == 1)).all())
    cluster_by = _cluster_label(cluster_by, runs, cases, labels)
    groups = (
        np.array(group_numbers((row.labels for row in cases.rows), cluster_by), np.intp)
        if cluster_by
        else None
    )
    return ScoreMatrix(runs, loaded, cases, measure, measures, bounded, binary, cluster_by, groups)


def _cluster_label(
    asked: str | None, runs: Sequence[Run], cases: Cases, wanted: Mapping[str, Sequence[str]]
) -> str | None:
    """The label that was asked for, or else the runs' own. None if the filter keeps just one of its groups."""
    if asked == NO_GROUPS:
        return None
    if asked is not None:
        check_label(asked, cases.labels)
    label = asked or next((run.cluster_by for run in runs if run.cluster_by in cases.labels), None)
    return None if label is None or len(wanted.get(label, ())) == 1 else label


def _missing(store: Store, results: ContenderResults, name: str) -> NDArray[np.bool_]:
    in_error = np.array([status == "error" for status in results.statuses], bool) & (results.case >= 0)
    lacking = results.ids[results.counted & np.isnan(results.values)].tolist()
    unscored = store.figures.unscored(lacking, name if name in results.scores else name.partition("@")[0])
    return np.asarray(in_error | np.isin(results.ids, unscored), bool)


def _select_contenders(runs: Sequence[Run], wanted: Sequence[tuple[str, str]]) -> list[tuple[Run, Contender]]:
    available = [(run, contender) for run in runs for contender in run.contenders]
    for run_id, label in wanted:
        labels = [contender.label for run, contender in available if run.id == run_id]
        if label not in labels:
            raise UserError(
                f"The runs compared have no contender '{label}' in {run_id}.{suggest(label, labels)} "
                f"Known there: {', '.join(labels) or 'none'}."
            )
    if not wanted:
        return [(run, each) for run in runs for each in run.finalists]
    return [(run, each) for run, each in available if (run.id, each.label) in wanted]


def _unique_names(chosen: Sequence[tuple[Run, Contender]]) -> list[str]:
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


def _find_measure(name: str, primary: str, declared: Mapping[str, Measure]) -> Measure:
    # A run declares its measures as it scores, so at its start even the primary one may be missing.
    available = {primary: Measure(name=primary), **SPEND, **declared}
    base = name if name in declared else name.partition("@")[0]
    usable = [each.name for each in available.values() if each.unit != "category"]
    if base not in usable:
        problem = "is a category, which has no mean" if base in available else "is not a score of these runs"
        raise UserError(f"'{base}' {problem}.{suggest(base, usable)} Known: {', '.join(usable)}.")
    return available[base].model_copy(update={"name": name})


def _check_judge(store: Store, runs: Sequence[Run], name: str) -> None:
    base, _, judge = name.partition("@")
    judges = dict.fromkeys(
        each for run in runs for score, each in store.scores.judges(run.id) if score == base
    )
    if judge not in judges:
        raise UserError(
            f"'{judge}' has not scored {base}.{suggest(judge, judges)} Known: {', '.join(judges) or 'none'}."
        )


def _values(store: Store, results: ContenderResults, name: str) -> Values:
    base, _, judge = name.partition("@")
    if judge and name not in results.scores:
        given = store.figures.judged(trials := results.ids.tolist(), base, judge)
        return results.column([given.get(trial) for trial in trials])
    return (results.spend | results.scores).get(name, results.values)
