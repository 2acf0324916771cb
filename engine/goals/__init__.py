"""The report on goals."""

from collections.abc import Sequence

from bakeoff.core.experiment import Run
from bakeoff.core.report import Table
from bakeoff.engine.analysis.family_reports import family_reports
from bakeoff.engine.store import Store


def has_goals(run: Run) -> bool:
    return "workspace" in run.scorers


def goal_tables_of(store: Store, runs: Sequence[Run]) -> list[Table]:
    return [block for block in family_reports(store, runs) if isinstance(block, Table)]
