"""The command `serve`."""

import contextlib
import signal
import sys
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from bakeoff.console.cli.options import INTERRUPTED, Config, Db, option, with_flags
from bakeoff.console.cli.output import remark
from bakeoff.core.errors import missing_extra
from bakeoff.engine.config.flags import FLAGS

if TYPE_CHECKING:
    from bakeoff.core.experiment import Experiment

_FLAGS = (
    *("agent", "model", "tool", "mcp-config", "unsafe-shell", "dataset", "concurrency", "timeout", "retries"),
    *(flag.name for flag in FLAGS if flag.field.startswith(("sampling.", "limits.", "trace"))),
)


@with_flags(*_FLAGS)
def serve(
    flags: dict[str, Any],
    host: Annotated[
        str, option("host", "An address other than loopback needs BAKEOFF_SERVE_TOKEN.", "ADDRESS")
    ] = "127.0.0.1",
    port: Annotated[int, option("port", "0 picks a free port.", "N", min=0, max=65535)] = 8000,
    config: Config = None,
    db: Db = None,
) -> None:
    """Offer one agent over A2A, and print its URL.

    It gets the tools of --dataset's cases, and those of --tool. GET /health answers once it is ready.
    """
    import asyncio

    from bakeoff.engine.config.settings import experiment_from

    experiment, out = experiment_from(flags, config), sys.stdout
    # What a user's code prints must not end up beside the URL.
    with contextlib.redirect_stdout(sys.stderr):
        ending = asyncio.run(_until_signalled(experiment, host, port, out))
    raise typer.Exit(INTERRUPTED if ending == signal.SIGINT else 0)


async def _until_signalled(experiment: "Experiment", host: str, port: int, out: TextIO) -> int:
    import asyncio

    try:
        from bakeoff.engine.serving.web import serving
    except ImportError as error:
        raise missing_extra("bakeoff serve", "serve") from error

    loop, signals = asyncio.get_running_loop(), asyncio.Queue[int]()

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        loop.call_soon_threadsafe(signals.put_nowait, number)

    async with serving(experiment, host, port) as url:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        print(url, file=out, flush=True)
        remark(f"Serving until Ctrl-C. To evaluate it: bakeoff run --agent {url}")
        return await signals.get()
