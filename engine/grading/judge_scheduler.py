"""When the judge works during a run: beside the agents, between blocks of cases, or after them all."""

import asyncio
from collections.abc import Callable, Coroutine

from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.score import Score
from bakeoff.core.trial import Trial
from bakeoff.engine.grading.backlog import Backlog, Progress, forecast
from bakeoff.engine.grading.judged import UNFINISHED
from bakeoff.engine.grading.scoring import Scoring
from bakeoff.engine.store import Store

Spawn = Callable[[Coroutine[None, None, None]], asyncio.Task[None]]


def unjudged(scores: dict[str, Score]) -> bool:
    return any(score.details.get(UNFINISHED) for score in scores.values())


class JudgeScheduler:
    def __init__(
        self, store: Store, run: Run, scoring: Scoring, unpaused: asyncio.Event, spawn: Spawn
    ) -> None:
        self._store, self._run, self._scoring, self._spawn = store, run, scoring, spawn
        self._client = client = scoring.judging.client
        if client:
            client.unpaused = unpaused
        self.remarks = [forecast(client.name, scoring, run)] if client and not scoring.judging.waits else []
        self.blockwise = bool(client and run.experiment.until_decided and run.primary in scoring.judged_names)
        """The race can be followed only between blocks of cases, once they are judged."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopped = False

    @property
    def stop_reason(self) -> str | None:
        """Why the run cannot go on: a cap is reached for good, and a race needs its judge."""
        return self._client.stop_reason if self._client and (self._client.capped or self.blockwise) else None

    async def on_trial(self, case: Case, trial: Trial, scores: dict[str, Score]) -> None:
        """Fills in `scores`, unless the judge has to wait for the agents."""

        async def judge() -> None:
            scores.update(await self._scoring.judge(self._store, case, trial))

        if not self._scoring.judging.waits and unjudged(scores):
            await self._sit(judge)

    async def on_backlog(self, watch: Callable[[Progress], None] | None) -> None:
        def tell(progress: Progress) -> None:
            self._store.runs.set_reason(
                self._run.id, progress.sentence if progress.done < progress.calls else ""
            )
            if watch:
                watch(progress)

        async def judge() -> None:
            backlog = Backlog(self._store, self._scoring, self._scoring.awaiting(self._store, self._run))
            await backlog.estimate()
            await backlog.work(tell)

        if self._scoring.judged:
            await self._sit(judge)

    def stop(self) -> None:
        self._stopped = True
        for task in self._tasks:
            task.cancel()

    async def _sit(self, judge: Callable[[], Coroutine[None, None, None]]) -> None:
        """In a task of its own, so that `stop` cancels the judge and nothing else."""
        if not self._stopped:
            self._tasks.add(task := self._spawn(judge()))
            await asyncio.wait([task])
            self._tasks.discard(task)
