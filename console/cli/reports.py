"""`compare` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from bakeoff.console.cli.options import Db, Json, RunName, RunNames, open_store
from bakeoff.console.cli.output import check_not_input, print_blocks, print_json, remark, writing
from bakeoff.console.cli.spans import Trace, TraceContent, export_spans
from bakeoff.core.errors import UserError, suggest


def compare(
    runs: RunNames,
    score: Annotated[str | None, typer.Option(metavar="NAME", help="Default: the primary score.")] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Break down by one label or two.")
    ] = None,
    label: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Only these cases.")] = None,
    contender: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Only these contenders.")
    ] = None,
    json: Json = False,
    db: Db = None,
) -> None:
    """Say who wins, how surely, at what cost and why."""
    from bakeoff.engine.analysis import comparison
    from bakeoff.engine.analysis.comparison.tables import details, verdict_blocks
    from bakeoff.engine.analysis.family_reports import family_reports
    from bakeoff.engine.config.settings import labels_of

    with open_store(db) as store:
        found = [store.runs.get(run) for run in runs]
        known = [(run.id, each.label) for run in found for each in run.contenders]
        labels = list(dict.fromkeys(name for _, name in known))
        if unknown := next((name for name in contender or () if name not in labels), None):
            raise UserError(
                f"There is no contender '{unknown}'.{suggest(unknown, labels)} Known: {', '.join(labels)}."
            )
        result = comparison.compare(
            store,
            [run.id for run in found],
            score=score,
            contenders=[pair for pair in known if pair[1] in (contender or ())],
            by=by or (),
            labels=labels_of(label or ()),
        )
        # A family's report is about whole runs, and would contradict a comparison of a part.
        reports = [] if json or label or contender else family_reports(store, found)
    if json:
        print_json(result.model_dump(mode="json"))
    else:
        print_blocks(*verdict_blocks(result), *details(result), *reports)


def export(
    run: RunName,
    format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="jsonl, json, csv, md, html, folder, metrics, atif or otlp. Default: by --output, else jsonl.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="Default: standard output. For metrics, a folder gets a file per trial."
        ),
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
        raise UserError(f"bakeoff writes no .{suffix} file. Use .csv, .jsonl, .json, .md or .html.")
    usual = "folder" if output and output.is_dir() else suffix if suffix in exporting.FORMATS else "jsonl"
    format, formats = (format or ("json" if json else usual)).lower(), [*exporting.FORMATS, "folder"]
    if format not in formats:
        raise UserError(
            f"There is no format '{format}'.{suggest(format, formats)} Known: {', '.join(formats)}."
        )
    with open_store(db) as store:
        found = store.runs.get(run)
        check_not_input(output, found.experiment, Path(found.folder or "."))
        if format == "folder":
            from bakeoff.engine.export.folder import write_folder

            output = output or Path(found.id)
            write_folder(store, found, output)
        elif format == "otlp":
            export_spans(store, found, output, trace or (), trace_content)
        elif (
            format == "metrics"
            and output
            and (output.is_dir() or not (suffix or output.exists() or str(output) == "-"))
        ):
            from bakeoff.engine.export.metrics import files

            for name, text in files(store, found):
                with writing(output / name, store.path) as stream:
                    stream.write(text)
        else:
            with writing(output, store.path) as stream:
                exporting.export(store, found, format, stream)
    if output:
        remark(f"Wrote {output}.")
