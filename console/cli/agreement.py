"""`agreement`, and the two commands that bring it what to compare."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bakeoff.console.cli.options import Db, Json, RunNames, open_store
from bakeoff.console.cli.output import print_blocks, print_json, remark, say
from bakeoff.core.errors import UserError
from bakeoff.core.report import Line
from bakeoff.core.text import plural

if TYPE_CHECKING:
    from bakeoff.engine.importing import RatingsImport

File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV or another table, with a row per trial.")]


def agreement(
    runs: RunNames,
    score: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this score, plotted in full.")
    ] = None,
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


def import_ratings(
    file: File,
    into: Annotated[
        list[str] | None, typer.Option(metavar="RUN", help="Default: last. May be repeated.")
    ] = None,
    rater: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the column rater, else the file's name.")
    ] = None,
    json: Json = False,
    db: Db = None,
) -> None:
    """Add ratings of trials, from 1 to 5, to check the judge against."""
    from bakeoff.engine import importing

    with open_store(db) as store:
        _report(importing.import_ratings(store, file, into or ["last"], rater), "rating", json)


def import_scores(
    file: File,
    into: Annotated[
        list[str] | None, typer.Option(metavar="RUN", help="Default: a run of their own. May be repeated.")
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who gave them. Default: the file's name.")
    ] = None,
    tag: Annotated[str | None, typer.Option("--tag", metavar="TAG", help="For a run of their own.")] = None,
    json: Json = False,
    db: Db = None,
) -> None:
    """Add scores that were given elsewhere. Without --into, each row becomes a trial without steps."""
    from bakeoff.engine import importing

    if tag and into:
        raise UserError("--tag names a new run, and --into one that exists. Give only one of them.")
    with open_store(db) as store:
        _report(importing.import_scores(store, file, into or (), judge, tag), "score", json)


def _report(brought: "RatingsImport", noun: str, json: bool) -> None:
    for text in brought.remarks:
        remark(text)
    if json:
        print_json(brought.model_dump(mode="json"))
        return
    trials = f"{plural(brought.trials, 'trial')} of {', '.join(brought.runs)}"
    say(
        f"Added {plural(brought.added, noun)} to {trials}."
        if brought.added
        else f"The {trials} already have them."
    )
    if brought.without_log:
        say(f"{brought.without_log:,} of those have no log, so they show no steps.")
    say(f"Next: bakeoff agreement {' '.join(brought.runs)}")
