"""Asking each task family for its report on stored runs."""

from collections.abc import Iterator, Sequence

from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.family import Family, families
from bakeoff.core.report import Block, Section, Table
from bakeoff.core.score import Score
from bakeoff.core.trial import Trial
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.grading.judge_usage import judge_usage
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter


class _StoredRun:
    def __init__(self, store: Store, run: Run, family: Family) -> None:
        self.run, self._store = run, store
        self._cases = [case for case in store.runs.cases(run.id) if family.owns(case)]

    def cases(self) -> list[Case]:
        return self._cases

    def trials(self) -> Iterator[Trial]:
        owned = {case.id for case in self._cases}
        rows = self._store.trials.rows(Filter(runs=(self.run.id,)))
        return (self.trial(row.id) for row in rows if row.case in owned and row.status != "running")

    def trial(self, trial_id: int) -> Trial:
        return self._store.trials.get(trial_id)

    def scores(self, trial: Trial) -> dict[str, Score]:
        return self._store.scores.of(trial.id)

    def verdict(self) -> str:
        return compare(self._store, [self.run.id]).verdict

    def judge_usage(self) -> list[str]:
        return [usage.line for usage in judge_usage(self._store, self.run.id)]


def has_report(store: Store, family: Family, run: Run) -> bool:
    if family.report is None:
        return False
    return family.in_run(run) if family.in_run else any(map(family.owns, store.runs.cases(run.id)))


def family_report(store: Store, family: Family, runs: Sequence[Run]) -> list[Block]:
    """With several runs, each title starts with the id of its run."""
    blocks: list[Block] = []
    for run in runs:
        if family.report and has_report(store, family, run):
            prefix = f"{run.id}: " if len(runs) > 1 else ""
            blocks += (
                each._replace(title=prefix + each.title) if isinstance(each, Table | Section) else each
                for each in family.report(_StoredRun(store, run, family))
            )
    return blocks


def family_reports(store: Store, runs: Sequence[Run]) -> list[Block]:
    return [block for family in families() for block in family_report(store, family, runs)]
