"""`export --format otlp`, which can send as well as write."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bakeoff.console.cli.options import INCOMPLETE, option
from bakeoff.console.cli.output import remark, writing
from bakeoff.core.text import plural

if TYPE_CHECKING:
    from bakeoff.core.experiment import Run
    from bakeoff.engine.store import Store

Trace = Annotated[list[str] | None, option("trace", "For otlp: send to otlp, langfuse or langsmith.", "TO")]
TraceContent = Annotated[
    bool | None,
    typer.Option(
        "--trace-content/--no-trace-content",
        help="For otlp: whether spans hold prompts and replies. Default: as in the run.",
        envvar="BAKEOFF_TRACE_CONTENT",
        show_envvar=False,
        show_default=False,
    ),
]


def export_spans(
    store: "Store", run: "Run", output: Path | None, trace: Sequence[str], content: bool | None
) -> None:
    """With --output it only writes. Without, it sends if it knows where to."""
    import asyncio

    from bakeoff.engine.export import otlp
    from bakeoff.engine.tracing.destinations import otlp_setting

    names = ",".join(trace).replace(",", " ").split() or (["otlp"] if otlp_setting("ENDPOINT") else [])
    if output or not names:
        with writing(output, store.path) as stream:
            otlp.write(store, run, stream, with_content=content)
        return
    sent = asyncio.run(otlp.send(store, run, names, with_content=content))
    for problem in sent.problems:
        remark(problem)
    if sent.problems:
        raise typer.Exit(INCOMPLETE)
    remark(f"Sent {plural(sent.trials, 'trial')} to {' and '.join(names)}.")
