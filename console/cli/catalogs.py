"""`agents`, `models`, `scorers` and `datasets`: what there is to choose from. `init` copies an example."""

import shlex
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bakeoff.console.cli.options import Config, Db, Json, with_flags
from bakeoff.console.cli.output import print_blocks, print_json, remark, say
from bakeoff.core import registry
from bakeoff.core.report import Table
from bakeoff.core.text import UNKNOWN, one_line, plural

if TYPE_CHECKING:
    from bakeoff.providers.pool import ProviderReport

PREVIEW = 10
datasets_app = typer.Typer(rich_markup_mode=None)


def _listing(kind: registry.Kind, json: bool, own: str) -> None:
    entries = registry.entries(kind).values()
    if json:
        print_json([{"name": each.name, "description": each.summary} for each in entries])
    else:
        print_blocks(Table("", [kind, "description"], [[e.name, e.summary] for e in entries], words=2))
        say(f"\nYour own: {own}")


def agents(json: Json = False, db: Db = None) -> None:
    """List the agents."""
    _listing("agent", json, "--agent FILE.py:NAME")


def scorers(json: Json = False, db: Db = None) -> None:
    """List the scorers."""
    _listing("scorer", json, "--scorer FILE.py:NAME")


@datasets_app.callback(invoke_without_command=True)
def datasets(context: typer.Context, json: Json = False, db: Db = None) -> None:
    """List the datasets, or show one."""
    if context.invoked_subcommand is None:
        _listing("dataset", json, "--dataset PATH. To check how it is read: bakeoff datasets show PATH")


@datasets_app.command("show")
@with_flags(
    "prompt-field", "answer-field", "id-field", "encoding", "label", "sample", "max-cases", "shuffle", "seed"
)
def show_dataset(
    flags: dict[str, Any],
    dataset: Annotated[str, typer.Argument(metavar="NAME|PATH")],
    json: Json = False,
    db: Db = None,
) -> None:
    """Show how a dataset is understood, before any token is spent."""
    import asyncio

    from bakeoff.console.cli.progress import Display
    from bakeoff.core.answers.kinds import how_compared
    from bakeoff.datasets.load import load
    from bakeoff.engine.config.settings import experiment_from
    from bakeoff.engine.run.dataset_check import checked

    with Display(sys.stderr, quiet=False) as display:
        loaded = load(experiment_from(flags | {"dataset": [dataset]}), display.download)
    for text in asyncio.run(checked(loaded)).remarks:
        (remark if json else say)(text)
    if json:
        print_json([case.model_dump(mode="json", exclude={"prepared"}) for case in loaded.cases])
        return
    kinds = Counter(case.answer_type if case.expected is not None else "none" for case in loaded.cases)
    references = ", ".join(f"{kind} ({number:,})" for kind, number in kinds.most_common())
    say(
        f"{loaded.name}: {plural(len(loaded.cases), 'case')}. Reference answers: {references}. Score: {loaded.primary}."
    )
    say(" ".join(how_compared(loaded.cases)) + "\n")
    rows = (
        [
            one_line(case.id, 24),
            one_line(case.prompt, 300)
            + (f" (+{plural(len(case.followups), 'turn')})" if case.followups else ""),
            one_line(
                "; ".join(filter(None, [one_line(" or ".join(case.references), 24), *map(str, case.checks)]))
            )
            or UNKNOWN,
            one_line(", ".join(f"{name}={value}" for name, value in case.labels.items()), 80),
        ]
        for case in loaded.cases[: flags["max-cases"] or flags["sample"] or PREVIEW]
    )
    print_blocks(Table("", ["id", "prompt", "expected", "labels"], list(rows), words=4))
    if len(loaded.cases) > (flags["max-cases"] or flags["sample"] or PREVIEW):
        say(f"… and {len(loaded.cases) - PREVIEW:,} more. --json prints them all.")


def init(folder: Annotated[Path, typer.Argument(metavar="FOLDER")] = Path("support"), db: Db = None) -> None:
    """Copy the support project to a folder, to edit: cases, tools, a prompt and bakeoff.toml."""
    from bakeoff.datasets.support import copy_project

    say(f"Wrote {', '.join(copy_project(folder))} in {folder}.")
    say(f"Next: cd {shlex.quote(str(folder))}, and then: bakeoff --config bakeoff.toml")


def survey(config: Path | None) -> tuple[list["ProviderReport"], str]:
    """Every provider's report, and a sentence on which model a run takes when none is named."""
    import asyncio

    from bakeoff.engine.config.settings import experiment_from
    from bakeoff.providers.pool import NoDefaultModel, Providers

    async def why_default(providers: Providers) -> str:
        try:
            return (await providers.default())[1]
        except NoDefaultModel as error:
            return str(error)

    async def look() -> tuple[list["ProviderReport"], str]:
        async with Providers(endpoints=experiment_from({}, config).endpoints) as providers:
            return await asyncio.gather(providers.survey(), why_default(providers))

    return asyncio.run(look())


def models(config: Config = None, json: Json = False, db: Db = None) -> None:
    """List the models that each provider offers."""
    reports, why = survey(config)
    found = [model for report in reports for model in report.models]
    if json:
        print_json([model.model_dump() | {"name": model.ref} for model in found])
    else:
        words = {True: "yes", False: "no", None: UNKNOWN}
        rows = (
            [
                *(model.ref, words[model.tools], words[model.thinking]),
                f"{model.context:,}" if model.context else UNKNOWN,
                f"{model.size / 1e9:.1f} GB" if model.size else UNKNOWN,
                model.note,
            ]
            for model in found
        )
        header = ["model", "tools", "thinking", "context", "size", "note"]
        print_blocks(Table("", header, list(rows), words=3, last_words=1))
        say(f"\nWithout --model: {why}")
    for report in reports:
        if report.problem:
            remark(f"{report.provider}: {report.problem}")
