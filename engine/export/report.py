"""The content of a run's report, which the exports share, and how to reproduce the run."""

from typing import NamedTuple

from bakeoff.core.experiment import Run
from bakeoff.core.report import Block, Code, Line, Section
from bakeoff.core.secrets import redact
from bakeoff.core.text import listed, plural
from bakeoff.engine.analysis.comparison import Comparison, compare
from bakeoff.engine.analysis.comparison.tables import breakdown_tables, details
from bakeoff.engine.analysis.comparison.views import breakdowns
from bakeoff.engine.analysis.family_reports import family_reports
from bakeoff.engine.config.command import FILE_NAME, command_for, experiment_toml, needs_file
from bakeoff.engine.store import Store
from bakeoff.engine.trial.user_code import in_memory


class RunReport(NamedTuple):
    title: str
    about: str
    comparison: Comparison
    details: list[Block]


def run_report(store: Store, run: Run) -> RunReport:
    comparison = compare(store, [run.id], explain=True)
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


class Reproduction(NamedTuple):
    command: str
    files: dict[str, str]
    """What the command needs beside it, by name."""
    notes: list[str]


def reproduction(run: Run) -> Reproduction:
    made = f"Made with bakeoff {run.version}".strip()
    if run.origin == "import":
        return Reproduction(
            "bakeoff import PATH", {}, [f"{made}, from other agents' logs. PATH is where they are."]
        )
    if run.git_commit:
        made += f", in a repository at commit {run.git_commit}"
        made += " with uncommitted changes" if run.git_dirty else ""
    notes = [f"{made}. The seed was {run.experiment.seed}."]
    digests = {spec.ref: spec.digest for each in run.contenders for spec in each.models.values()}
    notes += [
        f"The weights of {model} had the digest {digest}." for model, digest in digests.items() if digest
    ]
    if run.experiment.mcp_config:
        notes.append(f"{run.experiment.mcp_config} is not kept with the run, since it may hold secrets.")
    if any(map(in_memory.key_of, [*in_memory.refs_in(run), *run.experiment.datasets])):
        notes.append(
            "Names that start with memory- are objects that were passed from Python. Run that code again."
        )
    if run.extensions:
        notes.append("The run was extended after it began. The command runs all of it at once.")
    files = {FILE_NAME: redact(experiment_toml(run.experiment))} if needs_file(run.experiment) else {}
    return Reproduction(redact(command_for(run.experiment)), files, notes)
