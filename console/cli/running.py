"""`run` and `resume`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bakeoff.console.cli.options import Config, Db, Json, Quiet, RunName, Yes, open_store, option, with_flags
from bakeoff.console.cli.output import check_not_input
from bakeoff.engine.config.flags import CHANGEABLE, FLAGS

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
        from bakeoff.engine.run.launch import start

        attended = ForegroundRun(store, output, quiet=quiet, json=json, yes=yes)
        launch = start(store, experiment, attended.download, attended.approve, attended.reviewer)
        raise typer.Exit(attended.see_through(launch))


@with_flags(*(flag.name for flag in FLAGS if flag.field in CHANGEABLE))
def resume(
    flags: dict[str, Any],
    run: RunName,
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

        attended = ForegroundRun(store, output, quiet=quiet, json=json, yes=yes)
        raise typer.Exit(attended.see_through(launch.resume(store, found.id, changes, attended.download)))
