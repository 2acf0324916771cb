"""Decides which trials are traced, and hands each to the exporters when it has finished."""

import asyncio
import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Self

from bakeoff.core.errors import missing_extra
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.trial import Trial
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.tracing.destinations import destination
from bakeoff.engine.tracing.exporter import Load, SpanExporter
from bakeoff.engine.tracing.ids import TraceParent
from bakeoff.engine.tracing.spans import Traced

if TYPE_CHECKING:
    from bakeoff.engine.tracing.encoding import Encoder

_MAX_QUEUED = 10_000_000


def encoder(*, with_content: bool) -> "Encoder":
    try:
        from bakeoff.engine.tracing.encoding import Encoder
    except ImportError as error:
        raise missing_extra("Tracing", "tracing") from error
    capture = os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "")
    return Encoder(with_content=with_content and capture.strip().lower() not in ("false", "0", "no_content"))


def is_disabled() -> bool:
    return os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"


def stored(store: Store, run: Run, trial_id: int) -> Traced:
    trial = store.trials.get(trial_id)
    contender = next(each for each in run.contenders if each.label == trial.contender)
    case = store.runs.case(run.id, trial.case)
    return Traced(trial, case, contender, TraceParent.of(trial), store.scores.of(trial_id), run)


def finished(store: Store, run: Run) -> Iterator[Trial]:
    """The run's finished trials, without their events."""
    trials = (store.trials.get(each, events=False) for each in list(store.trials.ids(Filter(runs=(run.id,)))))
    return (trial for trial in trials if trial.status != "running")


class Tracer:
    """Does nothing without a destination. Only the constructor raises for a mistake in the set-up."""

    def __init__(
        self, names: Sequence[str] = (), *, with_content: bool = True, max_queued: int = _MAX_QUEUED
    ) -> None:
        """`max_queued` is how many trials may wait for a destination."""
        places = [] if is_disabled() else [destination(name.lower()) for name in dict.fromkeys(names)]
        self._encoder = encoder(with_content=with_content) if places else None
        self._exporters = [SpanExporter(to, self._encoder, max_queued) for to in places if self._encoder]
        self._held: list[Load] = []

    @classmethod
    def of(cls, experiment: Experiment, max_queued: int = _MAX_QUEUED) -> Self:
        names = () if experiment.dry_run else experiment.trace
        return cls(names, with_content=experiment.trace_content, max_queued=max_queued)

    @property
    def problems(self) -> list[str]:
        return [exporter.problem for exporter in self._exporters if exporter.problem]

    def top(self, trial: Trial, caller: TraceParent | None = None) -> TraceParent | None:
        """The trial's top span, which says whether it is sampled. None while tracing is off."""
        if self._encoder is None:
            return None
        own = TraceParent.of(trial)
        trace = (caller or own).trace
        return TraceParent(trace, own.span, self._encoder.samples(trace, caller))

    def marked(self, trial: Trial) -> Trial:
        """The trial with the `traceparent` header that its remote agents will be sent."""
        return trial.model_copy(update={"traceparent": str(top)}) if (top := self.top(trial)) else trial

    def add(self, load: Load) -> None:
        for exporter in self._exporters:
            exporter.add(load)

    def add_stored(self, store: Store, run: Run, trial: Trial, *, hold: bool = False) -> bool:
        """Returns whether it is traced. With `hold` it is sent at the end, when its judged scores are in."""
        if not ((top := self.top(trial)) and top.sampled):
            return False
        (self._held.append if hold else self.add)(partial(stored, store, run, trial.id))
        return True

    async def close(self, retries: int = 0) -> list[str]:
        """Sends what is left. Returns a sentence for each destination that did not get everything."""
        for load in self._held:
            self.add(load)
        self._held.clear()
        return list(filter(None, await asyncio.gather(*(each.close(retries) for each in self._exporters))))
