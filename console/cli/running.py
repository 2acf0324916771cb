"""The commands `run`, `resume` and `score`."""

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bakeoff.console.cli.options import (
    INCOMPLETE,
    Config,
    Db,
    Json,
    Quiet,
    RunName,
    Yes,
    open_store,
    option,
    takes,
    with_flags,
)
from bakeoff.console.cli.output import agreed, check_not_input, print_blocks, print_json, remark, say
from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line, plural
from bakeoff.engine.config.flags import CHANGEABLE, FLAGS, RESCORING

if TYPE_CHECKING:
    from bakeoff.engine.grading.backlog import Progress
    from bakeoff.engine.run.rescoring import Rescored


Output = Annotated[Path | None, option("output", "Also write the summary there, as JSON.", "FILE")]


@with_flags()
def run(
    flags: dict[str, Any],
    config: Config = None,
    output: Output = None,
    yes: Yes = False,
    quiet: Quiet = False,
    json: Json = False,
    db: Db = None,
) -> None:
    """Run agents on cases, and say which did better.

    Repeat a flag to give several values. Each flag can also be set as BAKEOFF_<FLAG>, or in --config.
    """
    from bakeoff.engine.config.settings import experiment_from

    experiment = experiment_from(flags, config)
    check_not_input(output, experiment, Path.cwd(), config)
    with open_store(db, config) as store:
        from bakeoff.console.cli.foreground import ForegroundRun

        foreground = ForegroundRun(store, output, quiet=quiet, json=json, yes=yes)
        raise typer.Exit(foreground.run_new(experiment))


@with_flags(*(flag.name for flag in FLAGS if flag.field in CHANGEABLE))
def resume(
    flags: dict[str, Any],
    run: RunName,
    rest: Annotated[
        bool, typer.Option("--rest", help="For a rerun: add the cases that it left out.")
    ] = False,
    output: Output = None,
    yes: Yes = False,
    quiet: Quiet = False,
    json: Json = False,
    db: Db = None,
) -> None:
    """Finish a run, or extend it. Nothing is run twice.

    Runs the trials that are missing, in error or cancelled. --max-cases and --repeats are new totals.
    """
    changes = {name.replace("-", "_"): value for name, value in flags.items() if value is not None}
    with open_store(db) as store:
        found = store.runs.get(run)
        check_not_input(output, found.experiment, Path(found.folder or "."))
        from bakeoff.console.cli.foreground import ForegroundRun
        from bakeoff.engine.run import launch

        foreground = ForegroundRun(store, output, quiet=quiet, json=json, yes=yes)
        resumed = launch.resume(store, found.id, changes, foreground.download, rest=rest)
        raise typer.Exit(foreground.run_to_end(resumed))


_CALLS_WITHOUT_ASKING = 100


@with_flags(*(flag.name for flag in FLAGS if flag.field in RESCORING))
def score(
    flags: dict[str, Any],
    run: RunName,
    scorer: Annotated[
        list[str] | None, takes("SCORER", "A name or FILE.py:NAME. Default: the run's own.", "--scorer")
    ] = None,
    config: Config = None,
    yes: Yes = False,
    quiet: Quiet = False,
    json: Json = False,
    db: Db = None,
) -> None:
    """Score a run's stored trials, without calling any agent.

    The judge's verdicts are cached, so scoring that was interrupted continues where it stopped.
    """
    import asyncio

    from bakeoff.console.cli.progress import Display
    from bakeoff.engine.config.settings import experiment_from
    from bakeoff.engine.run.rescoring import RescoreListener, rescore

    given = experiment_from(flags | {"scorer": scorer or None}, config)
    with open_store(db, config) as store:
        with contextlib.redirect_stdout(sys.stderr), Display(sys.stderr, quiet=quiet) as display:
            listener = RescoreListener(
                scoring=lambda done, total: display.bar("Scoring", done, total),
                estimate=lambda estimate: None if yes else _confirm(estimate),
                judging=display.judging,
                download=display.download,
                remark=display.remark,
            )
            result = asyncio.run(rescore(store, run, given, listener))
        _print(result, json=json)
    if result.unfinished:
        remark(result.unfinished)
        raise typer.Exit(INCOMPLETE)


def _confirm(estimate: "Progress") -> None:
    if estimate.calls > _CALLS_WITHOUT_ASKING and not agreed(estimate.sentence):
        raise UserError("Nothing was scored. --sample-rate and --scorer reduce the number of calls.")


def _print(result: "Rescored", *, json: bool) -> None:
    if json:
        print_json(result.model_dump(mode="json"))
        return
    say(f"Scored {plural(result.trials, 'trial')} of run {result.run}.")
    print_blocks(result.table())
    shown = [each for each in result.scores if each.measure.unit != "category"]
    for usage in result.judges:
        say(usage.line)
    if example := next((each.measure.name for each in shown if each.scored), None):
        say(f"A verdict on one of them: bakeoff compare {result.run} --score {example}")
    problems = {each.measure.name: one_line(each.problem, 300) for each in result.scores if each.problem}
    for problem in dict.fromkeys(problems.values()):
        names = [name for name in problems if problems[name] == problem]
        remark(f"{', '.join(names)} {'is' if len(names) == 1 else 'are'} unscored for some trials. {problem}")
