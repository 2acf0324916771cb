"""Running the engine next to the console, in a thread with its own event loop and store connection.

Only the checks before the run report back through here. The console reads everything later from the store.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from pydantic import JsonValue

from bakeoff.console.tui.background import freeze_gc
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment
from bakeoff.core.text import percent

if TYPE_CHECKING:
    from bakeoff.engine.run.improve.plan import SearchPlan
    from bakeoff.engine.run.rerun import RerunPlan

_FLUSH_SECONDS = 0.08


@dataclass(frozen=True)
class Resumption:
    """A request to resume a run, with any changes that extend it."""

    run: str
    changes: Mapping[str, JsonValue] = field(default_factory=dict)
    rest: bool = False
    """Add the cases that a rerun left out."""


Plan: TypeAlias = "Experiment | RerunPlan | SearchPlan | Resumption"

_freeze_gc_once = functools.cache(freeze_gc)


def download_status(what: str, done: int, total: int | None) -> str:
    amount = f"{percent(done / total)} of {total / 1e6:,.0f} MB" if total else f"{done / 1e6:,.0f} MB"
    return f"Downloading {what}: {amount}"


class Launch:
    def __init__(self, db: Path, plan: Plan) -> None:
        self.status = "Checking agents, cases and models"
        self.remarks: list[str] = []
        self.begun: Future[str] = Future()
        """Resolves to the run's id when trials start, or to the error that prevented that."""
        self.ended: Future[None] = Future()
        for future in (self.begun, self.ended):
            future.set_running_or_notify_cancel()
        self._db, self._plan = db, plan
        self._stopping = False
        self._task: asyncio.Task[None] | None = None
        threading.Thread(target=self._main, name="engine", daemon=True).start()

    def stop(self) -> None:
        """Stop the run. Trials in progress are stored as cancelled, and the run can be resumed."""
        again, self._stopping = self._stopping, True
        if (task := self._task) and not again:
            with contextlib.suppress(RuntimeError):  # its loop has just closed
                task.get_loop().call_soon_threadsafe(task.cancel)

    def _main(self) -> None:
        failure: Exception | None = None
        try:
            asyncio.run(self._run())
        except asyncio.CancelledError:
            pass
        except BaseException as error:  # noqa: BLE001 - shown in the console
            failure = error if isinstance(error, Exception) else RuntimeError(repr(error))
        if not self.begun.done():
            self.begun.set_exception(failure or UserError("The run was cancelled before it began."))
            failure = None
        if failure:
            self.ended.set_exception(failure)
        else:
            self.ended.set_result(None)

    async def _run(self) -> None:
        from bakeoff.engine.run import launch
        from bakeoff.engine.store import Store

        self._task, plan = asyncio.current_task(), self._plan
        if self._stopping:
            return
        with Store(self._db) as store:
            opening = (
                launch.resume(store, plan.run, plan.changes, self._report, rest=plan.rest)
                if isinstance(plan, Resumption)
                else launch.start(store, plan, self._report)
            )
            async with opening as runner:
                self.remarks = runner.remarks
                _freeze_gc_once()
                # This runs at the first await in `go`, after the run is stored as running.
                asyncio.get_running_loop().call_soon(self.begun.set_result, runner.run.id)
                await runner.go(flush=_FLUSH_SECONDS)

    def _report(self, what: str, done: int, total: int | None) -> None:
        self.status = download_status(what, done, total)
        if self._stopping and not self.begun.done():
            # A download in a worker thread cannot be cancelled from outside.
            raise UserError("The download was cancelled.")
