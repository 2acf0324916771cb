"""The command `improve`."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

import typer

from bakeoff.console.cli.options import (
    Config,
    Db,
    GroupedHelp,
    Json,
    Quiet,
    Yes,
    open_store,
    option,
    takes,
    with_flags,
)
from bakeoff.console.cli.output import check_not_input
from bakeoff.console.cli.running import Output
from bakeoff.engine.config.flags import FLAGS

_NOT_FOR_A_SEARCH = {"question", "expected", "repeats", "vary", "against", "scheduler", "dry-run"}
_NOT_FOR_A_SEARCH |= {"until-decided", "knockout", "budget"}


class Help(GroupedHelp):
    own_groups: ClassVar = {
        "Search": ["--writer", "--writer-thinking", "--writer-max-tokens", "--budget", "--rewrite"]
    }


@with_flags(
    *(flag.name for flag in FLAGS if flag.name not in _NOT_FOR_A_SEARCH),
    agent="The one agent to improve. Needed unless --config names it.",
)
def improve(
    flags: dict[str, Any],
    writer: Annotated[
        str | None, option("writer", "Rewrites the prompts. Default: the agent's model.", "MODEL")
    ] = None,
    writer_thinking: Annotated[
        str | None,
        option("writer-thinking", "on, off, low, medium or high. Default: as --thinking.", "LEVEL"),
    ] = None,
    writer_max_tokens: Annotated[
        int | None, option("writer-max-tokens", "The writer's longest reply. Default: 4,096.", "N")
    ] = None,
    budget: Annotated[
        int | None,
        option("budget", "The most trials, test included. Default: 4 a case, up to 2,000.", "TRIALS"),
    ] = None,
    rewrite: Annotated[list[str] | None, takes("OPTION", "Only this option. Default: every prompt.")] = None,
    config: Config = None,
    output: Output = None,
    yes: Yes = False,
    quiet: Quiet = False,
    json: Json = False,
    db: Db = None,
) -> None:
    """Rewrite one agent's prompts from its failures, and test the best on cases that the search never saw.

    It edits none of your files. `resume` continues a search that was stopped.
    """
    from bakeoff.console.cli.foreground import ForegroundRun
    from bakeoff.engine.config.settings import experiment_from
    from bakeoff.engine.run.improve.plan import SearchPlan
    from bakeoff.engine.run.improve.writer import WriterChoice

    experiment = experiment_from(flags, config)
    check_not_input(output, experiment, Path.cwd(), config)
    plan = SearchPlan(
        experiment, WriterChoice(writer, writer_thinking, writer_max_tokens), budget, rewrite or ()
    )
    with open_store(db, config) as store:
        foreground = ForegroundRun(store, output, quiet=quiet, json=json, yes=yes)
        raise typer.Exit(foreground.run_new(plan))
