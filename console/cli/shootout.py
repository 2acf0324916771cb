"""The command `shootout`."""

from typing import Annotated, Any

import typer

from bakeoff.console.cli.options import Db, Json, Quiet, Yes, open_store, with_flags
from bakeoff.console.cli.output import agreed, remark
from bakeoff.console.cli.running import Output
from bakeoff.core.errors import UserError

Models = Annotated[
    list[str] | None,
    typer.Argument(metavar="[MODEL]...", help="Such as qwen3:8b. Default: every local model in Ollama."),
]


@with_flags("max-cases", "sample", "repeats", "thinking", "temperature", "max-tokens", "context", "tag")
def shootout(
    flags: dict[str, Any],
    models: Models = None,
    output: Output = None,
    yes: Yes = False,
    quiet: Quiet = False,
    json: Json = False,
    db: Db = None,
) -> None:
    """Rank your Ollama models by score, with their speed and memory.

    Runs 24 short cases on tool use, arithmetic and formats. Unless you say otherwise, the temperature is 0 and
    thinking is off, with replies of up to 1,024 tokens in a context of 4,096.
    """
    import asyncio

    from bakeoff.console.cli.foreground import ForegroundRun
    from bakeoff.engine.config.settings import experiment_from
    from bakeoff.engine.run.launch import start
    from bakeoff.engine.run.shootout import announcement, plan_shootout

    plan = asyncio.run(plan_shootout(models or (), experiment_from(flags, None)))
    with open_store(db) as store:
        foreground = ForegroundRun(store, output, quiet=quiet, json=json, yes=yes)
        remark(announcement(store, plan))
        if not yes and not agreed("It can be stopped and resumed."):
            raise UserError("Nothing was run. For a shorter run, name some models, or give --max-cases 12.")
        raise typer.Exit(foreground.run_to_end(start(store, plan.experiment, foreground.download)))
