"""Runs of goals: vetting them beforehand, and reporting on the work afterwards."""

from collections.abc import Sequence

from bakeoff.core.experiment import Run
from bakeoff.core.report import Table
from bakeoff.engine.store import Store


def has_goals(run: Run) -> bool:
    return "workspace" in run.scorers


def goal_tables_of(store: Store, runs: Sequence[Run]) -> list[Table]:
    """The summary first, as tables that the console, the command line and the exports all draw."""
    tables: list[Table] = []
    for run in filter(has_goals, runs):
        from bakeoff.engine.goals.report import goal_report

        prefix = f"{run.id}: " if len(runs) > 1 else ""
        tables += (table._replace(title=prefix + table.title) for table in goal_report(store, run))
    return tables
