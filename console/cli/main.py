"""The `bakeoff` command. Each command imports what it needs when it runs, so that the rest start fast."""

import atexit
import gc
import os
import sys
from typing import Annotated, Any

import typer

import bakeoff
from bakeoff.console.cli import (
    catalogs,
    doctor,
    gate,
    importing,
    improve,
    reports,
    review,
    running,
    runs,
    serve,
    serve_map,
    shootout,
    versions,
)
from bakeoff.console.cli.options import BAD_INPUT, INTERRUPTED, Config, Db, GroupedHelp, database, with_flags
from bakeoff.core.errors import UserError
from bakeoff.core.text import literal
from bakeoff.engine.config.dotenv import load_dotenv

app = typer.Typer(
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

app.command("init")(catalogs.init)
app.command("run", cls=GroupedHelp)(running.run)
app.command("shootout")(shootout.shootout)
app.command("resume")(running.resume)
app.command("rerun")(versions.rerun)
app.command("improve", cls=improve.Help)(improve.improve)
app.command("diff")(versions.diff)
app.command("versions")(versions.versions)
app.command("list")(runs.list_runs)
app.command("show")(runs.show)
app.command("delete")(runs.delete)
app.command("compare")(reports.compare)
app.command("mark")(review.mark)
app.command("themes")(review.themes)
app.command("score")(running.score)
app.command("import")(importing.import_logs)
app.command("agreement")(reports.agreement)
app.command("import-ratings")(importing.import_ratings)
app.command("import-scores")(importing.import_scores)
app.command("export")(reports.export)
app.command("gate")(gate.gate)
app.command("golden")(gate.golden)
app.command("serve")(serve.serve)
app.command("serve-map")(serve_map.serve_map)
app.command("agents")(catalogs.agents)
app.command("models")(catalogs.models)
app.command("scorers")(catalogs.scorers)
app.add_typer(catalogs.datasets_app, name="datasets")
app.command("doctor")(doctor.doctor)


@app.callback(invoke_without_command=True)
@with_flags("agent", "model", "dataset")
def console(
    context: typer.Context,
    flags: dict[str, Any],
    config: Config = None,
    db: Db = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find out which agent design is better on your task, by how much, at what cost and why.

    With no command, opens the console.
    """
    if version:
        print(f"bakeoff {bakeoff.__version__}")
        raise typer.Exit
    if command := context.invoked_subcommand:
        if config or any(flags.values()):
            raise UserError(f"Put the flags after the command: bakeoff {command} --FLAG ...")
        if db:
            os.environ["BAKEOFF_DB"] = str(db)
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError("The console needs a terminal. From a script, use: bakeoff run")
    from bakeoff.console.tui.app import open_console
    from bakeoff.engine.config.settings import experiment_from

    open_console(database(db, config), experiment_from(flags, config), config, flags)


def main(arguments: list[str] | None = None) -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a terminal that lacks a character must not end a run
            stream.reconfigure(errors="replace")
    # At Python's default of 700, collecting takes a quarter of the time that importing LangChain does.
    gc.set_threshold(30_000, 20, 20)
    atexit.register(gc.freeze)  # spares the last collection, a tenth of a short command's time
    try:
        load_dotenv()
        app(arguments, prog_name="bakeoff")
    except UserError as error:
        print(f"Error: {literal(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
