"""A run's results as whole cases, in the planned order. Finishing order would favour quick cases."""

from collections import defaultdict
from collections.abc import Collection
from statistics import fmean
from typing import NamedTuple

from bakeoff.core.experiment import Run
from bakeoff.core.grouping import group_numbers
from bakeoff.core.score import Score
from bakeoff.core.trial import COUNTED, Trial
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter

_UNKNOWN = (0.0, 1.0)


class FinishedCase(NamedTuple):
    bounds: dict[str, tuple[float, float]]
    """The least and the most that each contender's mean can be, given its trials in error or unscored."""
    group: int | None


class CaseFeed:
    def __init__(self, store: Store, run: Run, *, with_errors: bool = False) -> None:
        """Starts with the stored trials. Those in error count only `with_errors`: a resumed run tries them again."""
        cases = store.runs.case_rows(run.id)
        self.taken = 0
        """How many cases `take` has given."""
        self._order, self._repeats = [case.id for case in cases], run.experiment.repeats
        labels = (case.labels for case in cases)
        self._groups = group_numbers(labels, run.cluster_by) if run.cluster_by else None
        self._waiting: defaultdict[tuple[str, str], dict[int, tuple[float, float] | None]] = defaultdict(dict)
        statuses = (*COUNTED, "error", "cancelled") if with_errors else COUNTED
        rows = store.trials.rows(Filter(runs=(run.id,), statuses=statuses))
        unscored = set(store.figures.unscored([row.id for row in rows if row.score is None], run.primary))
        for row in rows:
            missing = row.id in unscored or row.status not in COUNTED
            self._waiting[row.case, row.contender][row.repeat] = _bounds(row.score, missing)

    def add(self, trial: Trial, score: Score | None) -> None:
        missing = trial.status not in COUNTED or bool(score and score.state == "unscored")
        self._waiting[trial.case, trial.contender][trial.repeat] = _bounds(
            score.value if score else None, missing
        )

    def take(self, labels: Collection[str]) -> FinishedCase | None:
        """The next case, if these contenders have all finished it."""
        if self.taken == len(self._order):
            return None
        case = self._order[self.taken]
        if any(len(self._waiting[case, label]) < self._repeats for label in labels):
            return None
        repeats = {label: [*filter(None, self._waiting.pop((case, label)).values())] for label in labels}
        bounds = {
            label: (fmean(least for least, _ in own), fmean(most for _, most in own))
            for label, own in repeats.items()
            if own
        }
        self.taken += 1
        return FinishedCase(bounds, self._groups[self.taken - 1] if self._groups else None)


def _bounds(value: float | None, missing: bool) -> tuple[float, float] | None:
    """None if the score does not apply to the trial."""
    if missing:
        return _UNKNOWN
    return (value, value) if value is not None and 0 <= value <= 1 else None
