"""The commands `list`, `show` and `delete`."""

import sys
from dataclasses import replace
from typing import Annotated

import typer

from bakeoff.console.cli.options import Db, Json, RunName, Yes, open_store, takes
from bakeoff.console.cli.output import print_blocks, print_json, say
from bakeoff.core.errors import UserError
from bakeoff.core.report import Table
from bakeoff.core.text import one_line, plural


def list_runs(json: Json = False, db: Db = None) -> None:
    """List the stored runs, newest first."""
    from datetime import datetime

    from bakeoff.engine.run.progress import run_progress

    with open_store(db) as store:
        tallies = store.trials.totals()
        runs = [(run, run_progress(store, run, tallies)) for run in store.runs.all()]
    if json:
        print_json(
            [
                left.model_dump() | {"contenders": [each.label for each in run.contenders], "note": run.note}
                for run, left in runs
            ]
        )
    elif not runs:
        say("There are no runs yet. Start one with: bakeoff run")
    else:
        rows = (
            [
                run.id,
                one_line(run.tag or "", 20),
                f"{datetime.fromisoformat(run.created).astimezone():%Y-%m-%d %H:%M}",
                one_line(run.dataset, 24),
                f"{left.finished}/{left.planned}",
                run.state + (f", {plural(left.errors, 'error')}" if left.errors else ""),
                ", ".join(each.label for each in run.contenders)
                + f" · {one_line(run.note, 60)}" * bool(run.note),
            ]
            for run, left in runs
        )
        header = ["run", "tag", "started", "dataset", "trials", "state", "contenders"]
        print_blocks(Table("", header, list(rows), words=4, last_words=2))


def show(
    run: RunName,
    case: Annotated[str | None, takes("ID", "Print this case's transcripts.")] = None,
    contender: Annotated[str | None, takes("LABEL", "Only this contender.")] = None,
    wrong: Annotated[bool, typer.Option("--wrong", help="Only trials that scored below 1.")] = False,
    cause: Annotated[
        str | None, takes("TEXT", "Only trials whose cause, failure or theme holds this.")
    ] = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="With --case: print it as Markdown.")] = False,
    json: Json = False,
    db: Db = None,
) -> None:
    """Show a run's settings and trials, or one case's transcripts."""
    from bakeoff.console.cli import showing
    from bakeoff.engine.store.filters import Filter

    with open_store(db) as store:
        found = store.runs.get(run)
        if contender is not None:
            contender = found.contender(contender).label
        if case is not None:
            store.runs.case(found.id, case)
        chosen = Filter(runs=(found.id,), case=case, contender=contender, wrong=wrong)
        if markdown and (case is None or json):
            raise UserError("--markdown prints a case's trials. Give --case ID with it, and no --json.")
        if cause is not None:
            from bakeoff.engine.grading.failures import trials_with

            chosen = replace(chosen, ids=tuple(trials_with(store, found, cause)) or (0,))  # no trial has id 0
        (showing.as_json if json else showing.as_markdown if markdown else showing.as_text)(
            store, found, chosen
        )


def delete(run: RunName, yes: Yes = False, db: Db = None) -> None:
    """Delete a run, with its trials and scores."""
    from bakeoff.engine.store.filters import Filter

    with open_store(db) as store:
        found = store.runs.get(run)
        trials = plural(store.trials.count(Filter(runs=(found.id,))), "trial")
        what = f"run {found.id} ({one_line(found.dataset)}, {trials})"
        if not yes and not sys.stdin.isatty():
            raise UserError(f"Deleting {what} cannot be undone. To do it, add --yes.")
        if yes or typer.confirm(f"Delete {what}? This cannot be undone."):
            store.runs.delete(found.id)
            say(f"Deleted {what}.")
