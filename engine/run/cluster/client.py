"""The launching side: submits trials, and gathers their events as they come."""

import asyncio
import contextlib
import importlib
import json
import logging
import uuid
from collections.abc import AsyncIterator
from typing import Any

from pydantic import TypeAdapter

import bakeoff
from bakeoff.core.errors import UserError, missing_extra
from bakeoff.core.events import Event
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.trial import Trial
from bakeoff.engine.run.cluster import worker
from bakeoff.engine.run.executors import TrialHandle
from bakeoff.engine.run.schedule import Job
from bakeoff.engine.store import Store
from bakeoff.engine.trial.outcome import figures
from bakeoff.engine.trial.recording.tracebacks import describe
from bakeoff.engine.trial.user_code import in_memory
from bakeoff.engine.trial.user_code.loading import shown

_TIMEOUT = 5
LOOK_EVERY, LOOKS = 2.0, 15
"""The cluster counts as lost after LOOKS polls in a row, LOOK_EVERY seconds apart, find no worker."""
_WITHOUT = "To do without the cluster: --scheduler ''"
_GONE = f"The Dask scheduler is gone. Start it again. {_WITHOUT}"


@contextlib.asynccontextmanager
async def connect(experiment: Experiment, store: Store) -> AsyncIterator["Cluster"]:
    address = experiment.scheduler
    if experiment.cache:
        raise UserError(
            "Workers cannot reach the database that holds the cache. Leave out --cache or --scheduler."
        )
    agents = [*experiment.agents, *(each.agent for each in experiment.contenders)]
    if ref := next(filter(in_memory.key_of, [*agents, *experiment.tools]), None):
        raise UserError(
            f"Workers cannot load '{shown(ref)}', which exists only in this process. "
            "Define it at the top level of a module that they can import, or leave out the scheduler."
        )
    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise missing_extra("--scheduler", "dask") from None
    try:
        client = await distributed.Client(address, asynchronous=True, set_as_default=False, timeout=_TIMEOUT)
    except (OSError, ValueError) as error:
        cause = f" ({error})" if str(error) else ""
        raise UserError(
            f"No Dask scheduler answers at {address}{cause}. Start one with `dask scheduler`. {_WITHOUT}"
        ) from None
    try:
        if not (threads := sum((await client.nthreads()).values())):
            raise UserError(f"The scheduler at {address} has no workers. Start one: dask worker {address}")
        cluster = Cluster(client, store, threads)
        try:
            yield cluster
        finally:
            cluster.lost.cancel()
            await cluster.tell_workers(worker.close)
    finally:
        # Closing a client that is trying to reconnect logs a traceback, which tells the user nothing.
        log = logging.getLogger("distributed.client")
        was, log.disabled = log.disabled, True
        try:
            await client.close(timeout=_TIMEOUT)
        finally:
            log.disabled = was


class Cluster:
    def __init__(self, client: Any, store: Store, threads: int) -> None:
        self.client, self.store, self.threads = client, store, threads
        self.launch = f"bakeoff-{uuid.uuid4().hex}"
        self.running: dict[int, ClusterTrial] = {}
        self._reader = TypeAdapter(list[Event])
        client.subscribe_topic(self.launch, self._receive)
        self.lost = asyncio.ensure_future(self._watch())

    @property
    def connected(self) -> bool:
        return bool(self.client.status == "running")

    async def _watch(self) -> str:
        """Returns why no trial can run any more. Dask itself would wait for ever."""
        empty = 0
        while empty < LOOKS:
            await asyncio.sleep(LOOK_EVERY)
            if not self.connected:
                return _GONE
            empty += 1
            with contextlib.suppress(OSError, TimeoutError, RuntimeError):
                async with asyncio.timeout(_TIMEOUT):
                    if await self.client.nthreads():
                        empty = 0
        return f"The Dask cluster has no worker left. Start one with `dask worker`. {_WITHOUT}"

    def lane(self, job: Job, concurrency: int | None) -> tuple[str, int]:
        return "cluster", concurrency or self.threads

    def begin(self, run: Run, trial: Trial, job: Job, unpaused: asyncio.Event) -> TrialHandle:
        run_json = run.model_copy(update={"version": bakeoff.__version__}).model_dump_json()
        arguments = (self.launch, run_json, job.case, trial)
        started = self.running[trial.id] = ClusterTrial(self, trial, arguments)
        return TrialHandle(started.run, started.cancel, started.take)

    def _receive(self, event: tuple[float, dict[str, Any]]) -> None:
        message = event[1]
        if trial := self.running.get(message["trial"]):
            trial.receive(message["try"], self._reader.validate_python(json.loads(message["events"])))

    async def tell_workers(self, function: Any, *arguments: object) -> None:
        if not self.connected:
            return
        with contextlib.suppress(OSError, TimeoutError, RuntimeError):  # the cluster may be gone
            async with asyncio.timeout(_TIMEOUT):
                await self.client.run(function, self.launch, *arguments, on_error="ignore")


class ClusterTrial:
    def __init__(self, cluster: Cluster, trial: Trial, arguments: tuple[object, ...]) -> None:
        self._cluster, self._trial, self._arguments = cluster, trial, arguments
        self._cancelled: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._tries: list[str] = []
        self._events: list[Event] = []
        self._taken = 0

    def receive(self, token: str, events: list[Event]) -> None:
        if token not in self._tries:
            if self._taken:  # Dask lost a worker, and runs its trial again from the start
                self._cluster.store.trials.forget_events(self._trial.id)
            self._tries.append(token)
            self._events, self._taken = [], 0
        if token == self._tries[-1] and events and events[0].seq == len(self._events) + 1:
            self._events += events

    def take(self) -> list[Event]:
        fresh, self._taken = self._events[self._taken :], len(self._events)
        return fresh

    def cancel(self, reason: str) -> None:
        if not self._cancelled.done():
            self._cancelled.set_result(reason)

    async def run(self) -> Trial:
        result = asyncio.ensure_future(self._result())
        try:
            either: list[asyncio.Future[Any]] = [result, self._cancelled, self._cluster.lost]
            await asyncio.wait(either, return_when="FIRST_COMPLETED")
            if result.done():
                return result.result()
            if not self._cancelled.done():
                return self._cut_short("error", self._cluster.lost.result())
            await self._cluster.tell_workers(worker.cancel, self._trial.id, self._cancelled.result())
            return self._cut_short("cancelled", self._cancelled.result())
        finally:
            result.cancel()
            del self._cluster.running[self._trial.id]

    async def _result(self) -> Trial:
        client, key = self._cluster.client, f"{self._cluster.launch}-{self._trial.id}"
        try:
            future = client.submit(worker.run_trial, *self._arguments, key=key)
            try:
                token, trial = await future.result()
            finally:
                future.release()
        except Exception as error:  # noqa: BLE001 - Dask raises whatever a worker or the network did
            problem = f"The cluster failed: {describe(error)}" if self._cluster.connected else _GONE
            return self._cut_short("error", problem)
        self.receive(token, [])
        assert isinstance(trial, Trial)
        return trial

    def _cut_short(self, status: str, problem: str) -> Trial:
        outcome = {"status": status, "problem": problem, "events": self._events}
        return self._trial.model_copy(update=outcome | figures(self._events))
