"""The content of a run's report, which the Markdown and HTML exports share."""

from typing import NamedTuple

from bakeoff.core.experiment import Run
from bakeoff.core.report import Block, Code, Line, Section
from bakeoff.core.text import listed, plural
from bakeoff.engine.analysis.comparison import Comparison, compare
from bakeoff.engine.analysis.comparison.tables import breakdown_tables, details
from bakeoff.engine.analysis.comparison.views import breakdowns
from bakeoff.engine.analysis.family_reports import family_reports
from bakeoff.engine.export.reproduction import reproduction
from bakeoff.engine.store import Store


class RunReport(NamedTuple):
    title: str
    about: str
    comparison: Comparison
    details: list[Block]


def run_report(store: Store, run: Run) -> RunReport:
    comparison = compare(store, [run.id])
    by_label = [table for each in breakdowns(store, [run.id]) for table in breakdown_tables(comparison, each)]
    blocks = [*family_reports(store, [run]), *details(comparison), *by_label, _how_to_reproduce(run)]
    title = f"{listed([each.label for each in run.contenders] or ['Nobody'])} on {run.dataset}"
    return RunReport(title, _about(run), comparison, blocks)


def _about(run: Run) -> str:
    name = f"Run {run.id}" + (f" ({run.tag})" if run.tag else "")
    facts = [name, run.created[:10], plural(run.cases, "case")]
    if run.experiment.repeats > 1:
        facts.append(plural(run.experiment.repeats, "repeat"))
    facts += dict.fromkeys(spec.ref for each in run.contenders for spec in each.models.values())
    return " · ".join(filter(None, [*facts, run.reason, run.note]))


def _how_to_reproduce(run: Run) -> Section:
    command, files, notes = reproduction(run)
    blocks: list[Block] = [Code(command, "sh")]
    for name, content in files.items():
        blocks += [Line([f"{name}:"]), Code(content, "toml")]
    return Section("Reproduce it", [*blocks, *(Line([(note, "muted")]) for note in notes)])
