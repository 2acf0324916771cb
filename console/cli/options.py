"""The options and exit codes that commands share."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import typer
from typer.core import TyperCommand

from bakeoff.core.errors import UserError
from bakeoff.core.folders import default_database
from bakeoff.core.text import one_line
from bakeoff.engine.config.flags import FLAGS, Flag, grouped

if TYPE_CHECKING:
    from bakeoff.engine.store import Store

GATE_FAILED, BAD_INPUT, INCOMPLETE, INTERRUPTED = 1, 2, 3, 130


def _runs(context: typer.Context, incomplete: str) -> list[str]:
    try:
        if not (path := database(context.params.get("db") and Path(context.params["db"]))).exists():
            return []
        with open_store(path) as store:
            names = ["last", *(name for run in store.runs.all() for name in (run.id, run.tag) if name)]
    except UserError:
        return []
    return [name for name in dict.fromkeys(names) if name.startswith(incomplete)]


def option(name: str, help: str, metavar: str | None = None, **more: Any) -> Any:
    """An option that the variable `BAKEOFF_<NAME>` can also set."""
    variable = "BAKEOFF_" + name.partition("/")[0].upper().replace("-", "_")
    return typer.Option(f"--{name}", help=help, metavar=metavar, envvar=variable, show_envvar=False, **more)


def takes(metavar: str, help: str, *names: str) -> Any:
    """An option without an environment variable. Typer needs its name if `metavar` spells that name."""
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


_RUN_HELP = "A run's id, its tag, or last."
RunName = Annotated[str, typer.Argument(metavar="RUN", help=_RUN_HELP, autocompletion=_runs)]
RunNames = Annotated[list[str], typer.Argument(metavar="RUN...", help=_RUN_HELP, autocompletion=_runs)]
Db = Annotated[Path | None, option("db", "The database. Default: in your data folder.", "PATH")]
Config = Annotated[Path | None, option("config", "An experiment file, in TOML.", "FILE")]
Json = Annotated[bool, option("json", "Print only JSON.")]
Yes = Annotated[bool, option("yes", "Ask no questions.")]
Quiet = Annotated[bool, option("quiet", "Print only the result.")]


def database(db: Path | None, config: Path | None = None) -> Path:
    if db is None and config:
        from bakeoff.engine.config.experiment_file import read_experiment_file

        db = read_experiment_file(config).get("db")
    return db.expanduser() if db else default_database()


def open_store(db: Path | None, config: Path | None = None) -> "Store":
    from bakeoff.engine.store import Store

    return Store(database(db, config))


class GroupedHelp(TyperCommand):
    """A command whose help lists the experiment's flags by purpose."""

    own_groups: ClassVar[dict[str, list[str]]] = {}
    """Options that are no flags of an experiment, by heading. They come first."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        left = {each.opts[0]: row for each in self.get_params(ctx) if (row := each.get_help_record(ctx))}
        names = {title: [f"--{flag.name}" for flag in flags] for title, flags in grouped().items()}
        names = self.own_groups | names
        groups = {title: [left.pop(name) for name in own if name in left] for title, own in names.items()}
        for title, rows in (groups | {"Files and output": list(left.values())}).items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


Command = Callable[..., None]


def with_flags(*names: str, **helps: str) -> Callable[[Command], Command]:
    """Gives a command these experiment flags, or all of them. It receives them as `flags`, by name.

    `helps` replaces the help of the flags that mean something else in this command.
    """
    chosen = {flag.name.replace("-", "_"): flag for flag in FLAGS if flag.name in names or not names}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathering(**given: Any) -> None:
            flags = {flag.name: _used(flag, given.pop(name)) for name, flag in chosen.items()}
            command(flags=flags, **given)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "flags"]
        parameters = [
            *(_parameter(name, flag, helps.get(name, flag.help)) for name, flag in chosen.items()),
            *(each.replace(kind=each.KEYWORD_ONLY) for each in own),
        ]
        gathering.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gathering.__annotations__ = {each.name: each.annotation for each in parameters}
        return gathering

    return decorate


def _used(flag: Flag, given: Any) -> Any:
    """The value of a flag. If it takes one and was given several, the last counts, and the user is told."""
    if flag.kind is bool or not given:
        return None if given == [] else given
    if flag.kind in (list, dict):
        return given
    if len(set(given)) > 1:
        texts = [one_line(str(each).removesuffix(".0"), 40) for each in given]
        advice = f"To compare them: --vary {flag.name}={','.join(texts)}"
        if "." not in flag.field:
            advice = "Only a contender's settings can take several values, with --vary."
        print(f"--{flag.name} takes one value, so the last is used: {texts[-1]}. {advice}", file=sys.stderr)
    return given[-1]


def _parameter(name: str, flag: Flag, help: str) -> inspect.Parameter:
    lists: dict[type, Any] = {int: list[int], float: list[float], bool: bool}
    kind = lists.get(flag.kind, list[str])
    declared = typer.Option(
        f"--{flag.name}/--no-{flag.name}" if kind is bool else f"--{flag.name}",
        help=help,
        metavar=flag.metavar or None,
        show_default=False,
        autocompletion=_completer(flag.name) if flag.name in ("agent", "dataset", "scorer", "tool") else None,
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, declared]
    )


def _completer(kind: Any) -> Callable[[str], list[str]]:
    def complete(incomplete: str) -> list[str]:
        from bakeoff.core.registry import entries

        return [name for name in entries(kind) if name.startswith(incomplete)]

    return complete
