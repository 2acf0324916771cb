"""Where trials run: in this process, or on a cluster."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple, Protocol

from bakeoff.core.events import Event
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.trial import MAIN, Trial
from bakeoff.engine.run.schedule import Job
from bakeoff.engine.store import Store
from bakeoff.engine.trial.environments import Environments
from bakeoff.engine.trial.execution import TrialInProgress


class TrialHandle(NamedTuple):
    run: Callable[[], Awaitable[Trial]]
    cancel: Callable[[str], None]
    take: Callable[[], list[Event]]
    """The events since it was last called."""


class Executor(Protocol):
    def lane(self, job: Job, concurrency: int | None) -> tuple[str, int]:
        """The name of the trial's queue, such as its provider, and how many of its trials may run at once."""

    def begin(self, run: Run, trial: Trial, job: Job, unpaused: asyncio.Event) -> TrialHandle: ...


class LocalExecutor:
    def __init__(self, environments: Environments) -> None:
        self._environments = environments

    def lane(self, job: Job, concurrency: int | None) -> tuple[str, int]:
        if model := job.loaded.models.get(MAIN):
            return model.spec.provider, model.concurrency
        return job.loaded.contender.agent, concurrency or job.loaded.agent.concurrency

    def begin(self, run: Run, trial: Trial, job: Job, unpaused: asyncio.Event) -> TrialHandle:
        started = TrialInProgress(trial, job.case, job.loaded, unpaused)
        return TrialHandle(
            partial(started.run, self._environments), started.cancel, started.calls.recorder.take
        )


@asynccontextmanager
async def executor_for(
    experiment: Experiment, environments: Environments, store: Store
) -> AsyncIterator[Executor]:
    if not experiment.scheduler:
        yield LocalExecutor(environments)
        return
    from bakeoff.engine.run.cluster.client import connect

    async with connect(experiment, store) as cluster:
        yield cluster
