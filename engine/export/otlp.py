"""A stored run's trials as OpenTelemetry spans: written as lines of OTLP JSON, or sent."""

from collections.abc import Sequence
from typing import NamedTuple, TextIO

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Run
from bakeoff.engine.store import Store
from bakeoff.engine.tracing.ids import TraceParent
from bakeoff.engine.tracing.tracer import Tracer, encoder, finished, is_disabled, stored

_RETRIES = 3


class Sent(NamedTuple):
    trials: int
    problems: list[str]


def write(store: Store, run: Run, out: TextIO, *, with_content: bool | None = None) -> None:
    """`with_content` defaults to the run's own setting."""
    coder = encoder(with_content=run.experiment.trace_content if with_content is None else with_content)
    sampled = (each for each in finished(store, run) if coder.samples(TraceParent.of(each).trace))
    trials = (stored(store, run, trial.id) for trial in sampled)
    for request in coder.requests(trials, lambda traced, span: span.content, as_json=True):
        out.write(request.decode() + "\n")


async def send(store: Store, run: Run, names: Sequence[str], *, with_content: bool | None = None) -> Sent:
    if run.experiment.dry_run:
        raise UserError(
            f"Run {run.id} is a dry run, and those are never traced. Run it again without --dry-run."
        )
    if is_disabled():
        raise UserError("OTEL_SDK_DISABLED is true, so nothing is sent. Unset it, or give --output FILE.")
    tracer = Tracer(
        names, with_content=run.experiment.trace_content if with_content is None else with_content
    )
    count = sum(tracer.add_stored(store, run, trial) for trial in finished(store, run))
    return Sent(count, await tracer.close(_RETRIES))
