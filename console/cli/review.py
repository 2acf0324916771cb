"""The commands `mark` and `themes`."""

from typing import Annotated

import typer

from bakeoff.console.cli.options import INTERRUPTED, Db, Json, RunName, RunNames, Yes, open_store, takes
from bakeoff.console.cli.output import agreed, print_blocks, print_json, remark, say
from bakeoff.core.errors import UserError
from bakeoff.core.report import Table
from bakeoff.core.text import listed


def mark(
    run: RunName,
    case: Annotated[str, takes("ID", "The trial's case.")],
    contender: Annotated[str | None, takes("LABEL", "Needed if the run has several.")] = None,
    repeat: Annotated[int | None, takes("K", "Needed if there are several. From 0, as in exports.")] = None,
    right: Annotated[bool, typer.Option("--right", help="It is right, whatever a scorer says.")] = False,
    wrong: Annotated[bool, typer.Option("--wrong", help="It is wrong, whatever a scorer says.")] = False,
    clear: Annotated[
        bool, typer.Option("--clear", help="Withdraw the mark, its cause and its note.")
    ] = False,
    cause: Annotated[str | None, takes("TEXT", "Why it went wrong, in your own words.")] = None,
    note: Annotated[str | None, takes("TEXT", "Anything else to keep with the trial.")] = None,
    expected: Annotated[
        str | None, takes("TEXT", "Correct the case's reference, for all contenders.")
    ] = None,
    calls: Annotated[str | None, takes("JSON", "Correct its reference calls, likewise.")] = None,
    turn: Annotated[int | None, takes("N", "The turn whose reference is corrected, from 1.")] = None,
    json: Json = False,
    db: Db = None,
) -> None:
    """Mark a trial right or wrong, give it a cause or a note, or correct its case's reference."""
    import asyncio

    from bakeoff.engine.run import review
    from bakeoff.engine.run.rescoring import RescoreListener

    marks = right or wrong or clear or cause is not None or note is not None
    corrects = expected is not None or calls is not None
    if right + wrong + clear > 1:
        raise UserError("Give only one of --right, --wrong and --clear.")
    if not (marks or corrects):
        raise UserError("Say what to do: --right, --wrong, --clear, --cause, --note, --expected or --calls.")
    if corrects and (marks or contender is not None or repeat is not None):
        raise UserError(
            "A reference is corrected for all trials of its case. Mark a trial in another command."
        )
    with open_store(db) as store:
        found = store.runs.get(run)
        result: dict[str, object] = {"run": found.id, "case": case}
        if corrects:
            changed = review.corrected(store.runs.case(found.id, case), expected, calls, turn)
            runs = asyncio.run(
                review.correct_reference(store, found, changed, RescoreListener(remark=remark))
            )
            result["corrected_in"], said = runs, review.CORRECTED.format(case=case, runs=listed(runs))
        else:
            trial = store.trials.get(review.find_trial(store, found, case, contender, repeat), events=False)
            verdict = right if right or wrong else None
            given = review.mark_trial(store, trial.id, right=verdict, cause=cause, note=note, clear=clear)
            result |= {"contender": trial.contender, "repeat": trial.repeat, **given.model_dump()}
            said = f"{trial.contender}, case {case}: {given.summary or 'no mark'}."
    if json:
        print_json(result)
    else:
        say(said)


def themes(
    runs: RunNames,
    judge: Annotated[str | None, takes("MODEL", "Default: the run's judge.")] = None,
    yes: Yes = False,
    json: Json = False,
    db: Db = None,
) -> None:
    """Have a judge group the failures that have no known cause into a few themes."""
    import asyncio

    from bakeoff.engine.analysis.themes import group_failures

    def approve(calls: int, model: str) -> None:
        if not (yes or agreed(f"This takes about {calls:,} calls to {model}.")):
            raise typer.Exit(INTERRUPTED)

    with open_store(db) as store:
        found = [store.runs.get(run) for run in runs]
        totals = asyncio.run(group_failures(store, found, judge, approve)).most_common()
    if json:
        print_json(dict(totals))
        return
    note = f"To list a theme's trials: bakeoff show {found[0].id} --cause TEXT"
    print_blocks(
        Table("The judge's themes", ["Theme", "Trials"], [[name, f"{n:,}"] for name, n in totals], [note])
    )
