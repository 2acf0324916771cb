"""One contender's trials, as arrays."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from bakeoff.core.experiment import Run
from bakeoff.core.trial import COUNTED, Contender
from bakeoff.engine.store.figures import Columns
from bakeoff.scoring.stats.intervals import Values


class ContenderResults:
    """NaN marks what is unknown, and all figures of a trial that is left out."""

    def __init__(
        self,
        name: str,
        run: Run,
        contender: Contender,
        columns: Columns,
        places: Mapping[str, int],
        cases: int,
        scores: Iterable[str],
    ) -> None:
        self.name, self.run, self.contender = name, run, contender
        self.cases = cases
        """How many the comparison has."""
        # The rest is by trial.
        self.ids = np.array(columns.ids, np.int64)
        self.statuses = columns.statuses
        self.actors = columns.actors
        self.case = np.array([places.get(case, -1) for case in columns.cases], np.intp)
        """Its place among the comparison's cases; -1 if the label filter leaves it out."""
        self.counted = np.array([status in COUNTED for status in self.statuses], bool) & (self.case >= 0)
        names = ("tokens_in", "tokens_out", "seconds", "first_token", "cost_usd")
        self.spend = {name: self.column(getattr(columns, name)) for name in names}
        self.spend["tokens"] = self.spend["tokens_in"] + self.spend["tokens_out"]
        self.scores = {name: self.column([own.get(name) for own in columns.scores]) for name in scores}
        self.values = np.full(len(self.ids), np.nan)
        """The compared score, which whoever chooses it sets before anything else is read."""

    def column(self, values: Sequence[float | None]) -> Values:
        return np.where(self.counted, np.array(values, float), np.nan)

    def sums(self, values: Values) -> Values:
        """By case: the sum over its repeats."""
        present = ~np.isnan(values)
        return np.bincount(self.case[present], values[present], self.cases).astype(float)

    def _counts(self, values: Values) -> Values:
        return np.bincount(self.case[~np.isnan(values)], minlength=self.cases).astype(float)

    def by_case(self, values: Values) -> Values:
        """The mean over each case's repeats."""
        with np.errstate(invalid="ignore"):
            return self.sums(values) / self._counts(values)

    @cached_property
    def means(self) -> Values:
        """The compared score, by case."""
        return self.by_case(self.values)

    @cached_property
    def repeats(self) -> Values:
        """How many scored trials each case has."""
        return self._counts(self.values)

    @cached_property
    def spend_by_case(self) -> dict[str, Values]:
        return {name: self.by_case(self.spend[name]) for name in ("tokens", "cost_usd")}


def known(values: Values) -> Values:
    return values[~np.isnan(values)]


def mean(values: Values) -> float | None:
    return float(present.mean()) if len(present := known(values)) else None
