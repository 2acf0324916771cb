"""What the Markdown and HTML reports both say."""

from typing import NamedTuple

from bakeoff.core.experiment import Run
from bakeoff.core.report import Table
from bakeoff.core.text import listed, plural
from bakeoff.engine.analysis.comparison import Comparison, compare
from bakeoff.engine.analysis.comparison.tables import breakdown_tables, details, summary
from bakeoff.engine.analysis.comparison.views import breakdowns
from bakeoff.engine.export.reproduction import Reproduction, reproduction
from bakeoff.engine.goals import goal_tables_of
from bakeoff.engine.store import Store


class Report(NamedTuple):
    title: str
    about: str
    comparison: Comparison
    summary: Table
    details: list[Table]
    reproduction: Reproduction


def report(store: Store, run: Run) -> Report:
    comparison = compare(store, [run.id])
    by_label = [table for each in breakdowns(store, [run.id]) for table in breakdown_tables(comparison, each)]
    tables = [*goal_tables_of(store, [run]), *details(comparison), *by_label]
    title = f"{listed([each.label for each in run.contenders] or ['Nobody'])} on {run.dataset}"
    return Report(title, _about(run), comparison, summary(comparison), tables, reproduction(run))


def _about(run: Run) -> str:
    facts = [
        f"Run {run.id}" + (f" ({run.tag})" if run.tag else ""),
        run.created[:10],
        plural(run.cases, "case"),
    ]
    if run.experiment.repeats > 1:
        facts.append(plural(run.experiment.repeats, "repeat"))
    facts += dict.fromkeys(spec.ref for each in run.contenders for spec in each.models.values())
    return " · ".join(filter(None, [*facts, run.reason, run.note]))
