"""The worker's side: runs a trial just as the launching process would, and sends its events back."""

import asyncio
import functools
import json
import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, suppress
from typing import NamedTuple

import bakeoff
from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.events import Event
from bakeoff.core.experiment import Run
from bakeoff.core.trial import Trial
from bakeoff.engine.run.contenders import providers_for, reconnect, reconnect_simulator
from bakeoff.engine.trial.environments import Environments
from bakeoff.engine.trial.execution import LoadedContender, TrialInProgress
from bakeoff.engine.trial.isolation.loader import UserCode
from bakeoff.engine.trial.user_code.loading import folder_of

FLUSH = 0.25


class Ready(NamedTuple):
    contenders: dict[str, LoadedContender]
    environments: Environments
    stack: AsyncExitStack


# A worker serves several launches, each known by a token of its own.
_ready: dict[str, asyncio.Future[Ready]] = {}
_running: dict[tuple[str, int], TrialInProgress] = {}
_lock = threading.Lock()


@functools.cache
def _started_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _loop() -> asyncio.AbstractEventLoop:
    """One event loop for all of a worker's trials, so that they share connections and the providers' slots."""
    with _lock:
        return _started_loop()


def run_trial(launch: str, run_json: str, case: Case, trial: Trial) -> tuple[str, Trial]:
    """Returns a token for this try, which Dask may repeat elsewhere, and the trial."""
    from distributed import get_worker

    worker, token = get_worker(), uuid.uuid4().hex

    def send(events: Sequence[Event]) -> None:
        # As text, because Dask would turn every list in them into a tuple.
        text = json.dumps([each.model_dump() for each in events])
        worker.log_event(launch, {"trial": trial.id, "try": token, "events": text})

    work = _run_trial(launch, run_json, case, trial, send)
    try:
        return token, asyncio.run_coroutine_threadsafe(work, _loop()).result()
    except UserError as error:
        problem = f"The worker {worker.address} is not set up: {error}"
        return token, trial.model_copy(update={"status": "error", "problem": problem})


async def _run_trial(
    launch: str, run_json: str, case: Case, trial: Trial, send: Callable[[Sequence[Event]], None]
) -> Trial:
    if launch not in _ready:
        _ready[launch] = asyncio.ensure_future(_prepare(Run.model_validate_json(run_json)))
    try:
        ready = await _ready[launch]
    except UserError:
        _ready.pop(launch, None)
        raise
    unpaused = asyncio.Event()
    unpaused.set()
    loaded = ready.contenders[trial.contender]
    running = _running[launch, trial.id] = TrialInProgress(trial, case, loaded, unpaused)
    work = asyncio.ensure_future(running.run(ready.environments))
    try:
        while not (await asyncio.wait([work], timeout=FLUSH))[0]:
            if events := running.calls.recorder.take():
                send(events)
        return work.result()
    finally:
        del _running[launch, trial.id]


async def _prepare(run: Run) -> Ready:
    if run.version != bakeoff.__version__:
        raise UserError(f"It has bakeoff {bakeoff.__version__}. Install {run.version} there.")
    folder = folder_of(run)
    async with AsyncExitStack() as stack:
        providers = await stack.enter_async_context(providers_for(run.experiment))
        code = stack.enter_context(UserCode(run.experiment, folder))
        contenders = {each.contender.label: each for each in await reconnect(run, providers, code)}
        simulator_models = await reconnect_simulator(run, providers)
        return Ready(contenders, Environments(run.experiment, folder, simulator_models), stack.pop_all())


def cancel(launch: str, trial: int, reason: str) -> None:
    if running := _running.get((launch, trial)):
        _loop().call_soon_threadsafe(running.cancel, reason)


def close(launch: str) -> None:
    async def closing() -> None:
        if ready := _ready.pop(launch, None):
            with suppress(UserError):  # it was never set up
                await (await ready).stack.aclose()

    asyncio.run_coroutine_threadsafe(closing(), _loop())
