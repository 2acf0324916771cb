"""The commands `rerun`, `diff` and `versions`."""

from pathlib import Path
from typing import Annotated

import typer

from bakeoff.console.cli.options import Db, Json, Quiet, RunName, Yes, open_store, takes
from bakeoff.console.cli.output import check_not_input, print_blocks, print_json, say
from bakeoff.console.cli.running import Output
from bakeoff.core.errors import UserError
from bakeoff.core.report import Table

_SET_HELP = "An agent's option, a sampling setting, a limit, model, or tool.NAME. NAME=@FILE reads a file."


def rerun(
    run: RunName,
    only: Annotated[str, takes("wrong", "Only the cases that were wrong. Default: all.")] = "all",
    case: Annotated[list[str] | None, takes("ID", "Only this case.")] = None,
    contender: Annotated[list[str] | None, takes("LABEL", "Only this contender.")] = None,
    settings: Annotated[list[str] | None, takes("NAME=VALUE", _SET_HELP, "--set")] = None,
    name: Annotated[
        str | None, takes("NAME", "The new version's name. Default: as in react v2.", "--name")
    ] = None,
    tag: Annotated[str | None, takes("TAG", "A name by which to refer to the new run.", "--tag")] = None,
    output: Output = None,
    yes: Yes = False,
    quiet: Quiet = False,
    json: Json = False,
    db: Db = None,
) -> None:
    """Run a new version of a run's contenders on its cases, and say what that fixed and broke.

    Your files are read afresh. The old version is not run again.
    """
    from bakeoff.console.cli.foreground import ForegroundRun
    from bakeoff.engine.config.overrides import settings_from
    from bakeoff.engine.run.rerun import plan_rerun

    with open_store(db) as store:
        plan = plan_rerun(
            store,
            run,
            contenders=contender or (),
            settings=settings_from(settings or ()),
            only=only,
            cases=case or (),
            name=name,
            tag=tag,
        )
        check_not_input(output, plan.experiment, plan.folder)
        foreground = ForegroundRun(store, output, quiet=quiet, json=json, yes=yes)
        raise typer.Exit(foreground.run_new(plan))


def diff(
    runs: Annotated[
        list[str],
        typer.Argument(metavar="[BEFORE] AFTER", help="Runs. For a rerun, BEFORE may be left out."),
    ],
    contender: Annotated[
        list[str] | None, takes("LABEL", "Only this contender. Give it twice to name before and after.")
    ] = None,
    json: Json = False,
    db: Db = None,
) -> None:
    """Show what changed between two runs, which cases that fixed and broke, and whether it helped."""
    from bakeoff.console.cli.showing import print_diffs
    from bakeoff.engine.analysis import diff as diffs

    if len(runs) > 2:
        raise UserError("diff takes two runs. To rank more, use: bakeoff compare")
    with open_store(db) as store:
        pairs = diffs.pairs_to_diff(store, runs[0] if runs[1:] else None, runs[-1], contender or ())
        if json:
            print_json(diffs.diff(store, *diffs.only_pair(pairs)).model_dump(mode="json"))
        else:
            print_diffs(store, [diffs.diff(store, *pair) for pair in pairs])


def versions(
    run: RunName = "last",
    contender: Annotated[str | None, takes("LABEL", "Only this contender's.")] = None,
    save: Annotated[Path | None, takes("FILE", "Add RUN's version to this experiment file.")] = None,
    json: Json = False,
    db: Db = None,
) -> None:
    """List the versions of a run's contenders. To return to one, give its run to rerun."""
    from bakeoff.engine.analysis.diff.history import HEADER, history
    from bakeoff.engine.export.version import save_version
    from bakeoff.engine.run.versions import Version

    with open_store(db) as store:
        found = store.runs.get(run)
        chosen = [
            Version(found, each) for each in ([found.contender(contender)] if contender else found.contenders)
        ]
        if save and len(chosen) > 1:
            raise UserError(f"Run {found.id} has several contenders. Choose one with --contender.")
        if save:
            say(save_version(chosen[0], save.expanduser()))
            return
        rows = history(store, chosen)
    if json:
        print_json([row.model_dump(mode="json") for row in rows])
    else:
        print_blocks(Table("", HEADER, [row.cells for row in rows], words=3, last_words=2))
