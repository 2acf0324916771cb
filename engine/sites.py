"""Where trials run: in this process, or on a cluster."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple, Protocol

from bakeoff.core.events import Event
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.trial import MAIN, Trial
from bakeoff.engine.environments import Environments
from bakeoff.engine.schedule import Job
from bakeoff.engine.store import Store
from bakeoff.engine.trial import TrialInProgress


class Underway(NamedTuple):
    run: Callable[[], Awaitable[Trial]]
    cancel: Callable[[str], None]
    take: Callable[[], list[Event]]
    """The events since it was last called."""


class Site(Protocol):
    def lane(self, job: Job, concurrency: int | None) -> tuple[str, int]:
        """What the trial queues for, and how many trials that takes at once."""

    def begin(self, run: Run, trial: Trial, job: Job, unpaused: asyncio.Event) -> Underway: ...


class Here:
    def __init__(self, environments: Environments) -> None:
        self._environments = environments

    def lane(self, job: Job, concurrency: int | None) -> tuple[str, int]:
        if model := job.entrant.models.get(MAIN):
            return model.spec.provider, model.concurrency
        return job.entrant.contender.agent, concurrency or job.entrant.agent.concurrency

    def begin(self, run: Run, trial: Trial, job: Job, unpaused: asyncio.Event) -> Underway:
        started = TrialInProgress(trial, job.case, job.entrant, unpaused)
        return Underway(partial(started.run, self._environments), started.cancel, started.calls.recorder.take)


@asynccontextmanager
async def site_for(experiment: Experiment, environments: Environments, store: Store) -> AsyncIterator[Site]:
    if not experiment.scheduler:
        yield Here(environments)
        return
    from bakeoff.engine.cluster.client import connect

    async with connect(experiment, store) as cluster:
        yield cluster
