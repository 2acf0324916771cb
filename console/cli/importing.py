"""The commands `import`, `import-ratings` and `import-scores`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bakeoff.console.cli.options import BAD_INPUT, INCOMPLETE, Db, Json, Quiet, open_store, takes
from bakeoff.console.cli.output import print_blocks, print_json, remark, say
from bakeoff.core.errors import UserError
from bakeoff.core.report import Table
from bakeoff.core.text import UNKNOWN, plural

if TYPE_CHECKING:
    from bakeoff.engine.importing import RatingsImport, Report


_MOST_SKIPPED = 10


def import_logs(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders, gzipped or not.")],
    format: Annotated[
        str | None,
        takes(
            "FORMAT",
            "openhands, swe-agent, mini-swe-agent, live-swe-agent, metagpt, atif, inspect, tau-bench, otlp "
            "or messages. Default: by content.",
            "--format",
        ),
    ] = None,
    outcomes: Annotated[
        list[str] | None, takes("[CONTENDER=]FILE", "A SWE-bench report, or a table of task_id and resolved.")
    ] = None,
    contender: Annotated[
        str | None, takes("NAME", "Count all the logs as one contender of this name.")
    ] = None,
    tag: Annotated[
        str | None, takes("TAG", "Name the run, or add to the import of that name.", "--tag")
    ] = None,
    quiet: Quiet = False,
    json: Json = False,
    db: Db = None,
) -> None:
    """Turn other agents' logs into a run, or add a run that bakeoff exported."""
    import asyncio

    from bakeoff.console.cli.progress import Display
    from bakeoff.engine import importing

    with open_store(db) as store, Display(sys.stderr, quiet=quiet) as display:
        work = importing.import_logs(
            store,
            paths,
            format=format,
            outcomes=outcomes or (),
            contender=contender,
            tag=tag,
            progress=display.bar,
        )
        report = asyncio.run(work)
    _print_problems(report, quiet)
    if json:
        print_json(report.model_dump(mode="json"))
    elif report.run:
        _print_result(report, quiet)
    if report.run is None:
        if not report.refused:
            remark(
                f"Error: There are no logs in {', '.join(map(str, paths))}. See the formats: bakeoff import --help"
            )
        raise typer.Exit(BAD_INPUT)
    if report.refused:
        raise typer.Exit(INCOMPLETE)


def _print_problems(report: "Report", quiet: bool) -> None:
    if report.skipped and not quiet:
        names = ", ".join(Path(each.file).name for each in report.skipped[:_MOST_SKIPPED])
        rest = len(report.skipped) - _MOST_SKIPPED
        more = f" and {rest:,} more, which --json lists" if rest > 0 else ""
        remark(f"Skipped, because they are not logs: {names}{more}.")
    for each in report.refused:
        remark(f"{'Not imported' if report.run else 'Error'}: {each.problem}")
    for text in report.remarks:
        remark(text)


def _print_result(report: "Report", quiet: bool) -> None:
    say(report.headline)
    if quiet:
        return
    rows = (
        [each.run, each.contender, each.model or UNKNOWN]
        + [str(number) for number in (each.logs, each.solved, each.unsolved, each.unknown)]
        for each in report.contenders
    )
    header = ["run", "contender", "model", "logs", "solved", "not solved", "unknown"]
    if report.contenders:
        print_blocks(Table("", header, list(rows), words=3))
    if any(each.unknown for each in report.contenders):
        say("To add outcomes, import the same logs again with --outcomes FILE.")
    say(f"The trials: bakeoff show {report.run}    The verdict: bakeoff compare {report.run}")


File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV or another table, with a row per trial.")]


def import_ratings(
    file: File,
    into: Annotated[list[str] | None, takes("RUN", "Default: last. May be repeated.")] = None,
    rater: Annotated[str | None, takes("NAME", "Default: the column rater, else the file's name.")] = None,
    json: Json = False,
    db: Db = None,
) -> None:
    """Add ratings of trials, from 1 to 5, to check the judge against."""
    from bakeoff.engine import importing

    with open_store(db) as store:
        _print_added(importing.import_ratings(store, file, into or ["last"], rater), "rating", json)


def import_scores(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="A table, or results of mas-evaluation.")
    ],
    into: Annotated[list[str] | None, takes("RUN", "Default: a new run. May be repeated.")] = None,
    judge: Annotated[str | None, takes("NAME", "Who gave them. Default: the file's name.")] = None,
    tag: Annotated[str | None, takes("TAG", "The tag of the new run.", "--tag")] = None,
    json: Json = False,
    db: Db = None,
) -> None:
    """Add scores that were given elsewhere. Without --into, each row becomes a trial without steps."""
    from bakeoff.engine import importing

    if tag and into:
        raise UserError("--tag names a new run, and --into one that exists. Give only one of them.")
    with open_store(db) as store:
        _print_added(importing.import_scores(store, files, into or (), judge, tag), "score", json)


def _print_added(result: "RatingsImport", noun: str, json: bool) -> None:
    for text in result.remarks:
        remark(text)
    if json:
        print_json(result.model_dump(mode="json"))
        return
    trials = f"{plural(result.trials, 'trial')} of {', '.join(result.runs)}"
    say(
        f"Added {plural(result.added, noun)} to {trials}."
        if result.added
        else f"The {trials} already have them."
    )
    if result.without_log:
        say(f"{result.without_log:,} of those have no log, so they show no steps.")
    say(f"Next: bakeoff agreement {' '.join(result.runs)}")
