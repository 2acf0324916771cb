"""The commands `compare`, `agreement` and `export`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bakeoff.console.cli.options import INCOMPLETE, Db, Json, RunName, RunNames, open_store, option, takes
from bakeoff.console.cli.output import check_not_input, print_blocks, print_json, remark, writing
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.report import Line
from bakeoff.core.text import plural

if TYPE_CHECKING:
    from bakeoff.core.experiment import Run
    from bakeoff.engine.store import Store


Trace = Annotated[list[str] | None, option("trace", "For otlp: send to otlp, langfuse or langsmith.", "TO")]
_CONTENT_HELP = "For otlp: whether spans hold prompts and replies. Default: as in the run."
TraceContent = Annotated[bool | None, option("trace-content/--no-trace-content", _CONTENT_HELP)]


def export_spans(
    store: "Store", run: "Run", output: Path | None, trace: Sequence[str], content: bool | None
) -> None:
    """Sends the spans if a destination is set and there is no --output. Otherwise it writes them."""
    import asyncio

    from bakeoff.engine.export import otlp
    from bakeoff.engine.tracing.destinations import otlp_setting

    names = ",".join(trace).replace(",", " ").split() or (["otlp"] if otlp_setting("ENDPOINT") else [])
    if output or not names:
        with writing(output, store.path) as stream:
            otlp.write(store, run, stream, with_content=content)
        return
    sent = asyncio.run(otlp.send(store, run, names, with_content=content))
    for problem in sent.problems:
        remark(problem)
    if sent.problems:
        raise typer.Exit(INCOMPLETE)
    remark(f"Sent {plural(sent.trials, 'trial')} to {' and '.join(names)}.")


def compare(
    runs: RunNames,
    score: Annotated[str | None, takes("NAME", "Default: the primary score.")] = None,
    by: Annotated[list[str] | None, takes("LABEL", "Break down by one label or two.")] = None,
    label: Annotated[list[str] | None, takes("NAME=VALUE", "Only these cases.")] = None,
    contender: Annotated[list[str] | None, takes("LABEL", "Only these contenders.")] = None,
    against: Annotated[
        str | None, takes("CONTENDER", "Test each of the others against this one only.")
    ] = None,
    cluster_by: Annotated[
        str | None, takes("LABEL", "Take its groups of cases as the sample; or none. Default: the run's.")
    ] = None,
    json: Json = False,
    db: Db = None,
) -> None:
    """Say which contender wins, how sure that is, at what cost and why."""
    from bakeoff.core.experiment import labels_meant
    from bakeoff.engine.analysis import comparison
    from bakeoff.engine.analysis.comparison.tables import details, verdict_blocks
    from bakeoff.engine.analysis.family_reports import family_reports
    from bakeoff.engine.config.settings import labels_of

    with open_store(db) as store:
        found = [store.runs.get(run) for run in runs]
        known = [(run.id, each.label) for run in found for each in run.contenders]
        labels = list(dict.fromkeys(name for _, name in known))
        contender = [each for name in contender or () for each in labels_meant(name, found)]
        against = against and labels_meant(against, found)[0]
        if unknown := next((name for name in contender or () if name not in labels), None):
            raise UserError(
                f"There is no contender '{unknown}'.{suggest(unknown, labels)} Known: {', '.join(labels)}."
            )
        result = comparison.compare(
            store,
            [run.id for run in found],
            score=score,
            contenders=[pair for pair in known if pair[1] in ([*contender, against] if contender else ())],
            by=by or (),
            labels=labels_of(label or ()),
            cluster_by=cluster_by,
            against=against,
            explain=True,
        )
        # A family's report is about whole runs, and would contradict a comparison of a part.
        reports = [] if json or label or contender or cluster_by or against else family_reports(store, found)
    if json:
        print_json(result.model_dump(mode="json"))
    else:
        print_blocks(*verdict_blocks(result), *details(result), *reports)


def agreement(
    runs: RunNames,
    score: Annotated[str | None, takes("NAME", "Only this score, plotted in full.")] = None,
    top: Annotated[int, typer.Option(metavar="N", min=0, help="How many disagreements to list.")] = 10,
    json: Json = False,
    db: Db = None,
) -> None:
    """Check the judge against ratings, other judges and success."""
    from bakeoff.engine.analysis import agreement as engine

    with open_store(db) as store:
        found = engine.agreement(store, runs, score=score, most=top)
    if json:
        print_json(found.model_dump(mode="json"))
        return
    from bakeoff.engine.analysis.agreement import tables

    grids = [tables.grid(each) for each in (*found.spearman, *found.kappa) if score]
    further = [table for table in (*grids, tables.disagreements(found)) if table.rows]
    print_blocks(Line([f"Agreement in {', '.join(found.runs)}"]), *tables.figures(found), *further)


def export(
    run: RunName,
    format: Annotated[
        str | None,
        takes(
            "FORMAT",
            "jsonl, json, csv, md, html, db, folder, metrics, atif or otlp. Default: by --output, else jsonl.",
            "--format",
        ),
    ] = None,
    output: Annotated[
        Path | None, takes("PATH", "Default: standard output. For metrics, a folder gets a file per trial.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
    trace: Trace = None,
    trace_content: TraceContent = None,
    db: Db = None,
) -> None:
    """Write a run out as data, or as a report."""
    from bakeoff.engine import export as exporting

    suffix = output.suffix[1:].lower() if output else ""
    if suffix in ("xlsx", "xls", "pdf", "docx", "parquet", "tsv", "xml", "zip", "gz") and not format:
        raise UserError(f"bakeoff writes no .{suffix} file. Use .csv, .jsonl, .json, .db, .md or .html.")
    suffix = "db" if suffix in ("sqlite", "sqlite3") else suffix
    usual = "folder" if output and output.is_dir() else suffix if suffix in exporting.FORMATS else "jsonl"
    format = (format or ("json" if json else usual)).lower()
    exporting.check_format(format, [*exporting.FORMATS, "folder"])
    with open_store(db) as store:
        found = store.runs.get(run)
        check_not_input(output, found.experiment, Path(found.folder or "."))
        if format == "folder":
            from bakeoff.engine.export.folder import write_folder

            output = output or Path(found.id)
            write_folder(store, found, output)
        elif format == "otlp":
            export_spans(store, found, output, trace or (), trace_content)
        elif format == "metrics" and output and _names_folder(output):
            from bakeoff.engine.export.metrics import files

            for name, text in files(store, found):
                with writing(output / name, store.path) as stream:
                    stream.write(text)
        else:
            with writing(output, store.path) as stream:
                exporting.export(store, found, format, stream)
    if output:
        remark(f"Wrote {output}.")


def _names_folder(path: Path) -> bool:
    return path.is_dir() or not (path.suffix or path.exists() or str(path) == "-")
