"""When the judge works during a run, and how it works through stored trials that await it."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from typing import NamedTuple

from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.score import Score
from bakeoff.core.text import plural
from bakeoff.core.trial import Trial
from bakeoff.engine.grading.judged import UNFINISHED
from bakeoff.engine.grading.scoring import Scoring
from bakeoff.engine.store import Store

_PROGRESS_SECONDS = 0.25


class Progress(NamedTuple):
    judge: str | None
    done: int
    calls: int
    """An estimate: a bad reply takes a further call, and one verdict may lead to another question."""

    @property
    def sentence(self) -> str:
        who = f" with {self.judge}" if self.judge else ""
        done = f"{self.done:,} of " if self.done else ""
        return f"Judging{who}: {done}about {plural(self.calls, 'call')}."


def _forecast(judge: str, scoring: Scoring, run: Run) -> str:
    """A rough count of calls for a judge that works while the agents do, whose steps are not known yet."""
    calls = plural(run.planned * len(scoring.judged), "call")
    return f"{judge} judges each trial as it ends: about {calls}, and more for scores that go step by step."


class Backlog:
    """Judges stored trials: it counts the calls first, and then makes them concurrently."""

    def __init__(self, store: Store, scoring: Scoring, trials: Sequence[int]) -> None:
        self._store, self._scoring, self._trials = store, scoring, trials
        self._client = scoring.judging.client
        self._before = self._client.answered if self._client else 0
        self._calls = 0

    async def estimate(self) -> Progress:
        """Counts the calls that are needed, without making one or storing a score."""
        unasked: set[str] = set()
        for trial in map(self._store.trials.get, self._trials):
            case = self._store.runs.case(trial.run, trial.case)
            unasked |= await self._scoring.dry_run(self._store, case, trial)
            await asyncio.sleep(0)  # lets a cancellation through
        self._calls = len(unasked)
        return self._progress()

    async def work(self, progress: Callable[[Progress], None]) -> None:
        """Each verdict is stored as it comes, so cancelling this loses only the calls under way."""
        left = iter(self._trials)

        async def worker() -> None:
            for trial in map(self._store.trials.get, left):
                await self._scoring.judge(self._store, self._store.runs.case(trial.run, trial.case), trial)
                await asyncio.sleep(0)

        # One more than the server takes, so that it does not idle while a score is stored.
        count = self._client.concurrency + 1 if self._client else 1
        workers = [asyncio.ensure_future(worker()) for _ in range(count)]
        everyone = asyncio.gather(*workers)
        try:
            while self._calls and not everyone.done():
                progress(self._progress())
                await asyncio.wait([everyone], timeout=_PROGRESS_SECONDS)
            await everyone
        finally:
            for each in workers:
                each.cancel()
            await asyncio.gather(everyone, *workers, return_exceptions=True)
        if self._calls:
            progress(self._progress()._replace(done=self._progress().calls))

    def _progress(self) -> Progress:
        done = self._client.answered - self._before if self._client else 0
        return Progress(self._client.name if self._client else None, done, max(done, self._calls))


Spawn = Callable[[Coroutine[None, None, None]], asyncio.Task[None]]


def unjudged(scores: dict[str, Score]) -> bool:
    return any(score.details.get(UNFINISHED) for score in scores.values())


class JudgeScheduler:
    """Runs the judge after each trial, between blocks of cases, or once all trials have ended."""

    def __init__(
        self, store: Store, run: Run, scoring: Scoring, unpaused: asyncio.Event, spawn: Spawn
    ) -> None:
        self._store, self._run, self._scoring, self._spawn = store, run, scoring, spawn
        self._client = client = scoring.judging.client
        if client:
            client.unpaused = unpaused
        self.remarks = [_forecast(client.name, scoring, run)] if client and not scoring.judging.waits else []
        steered = run.experiment.until_decided or run.experiment.knockout
        self.blockwise = bool(client and steered and run.primary in scoring.judged_names)
        """--until-decided or a knockout rests on a judged score, so each block of cases is judged before the next."""
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopped = False

    @property
    def stop_reason(self) -> str | None:
        """Why the run must stop: the judge reached --max-cost, or failed while --until-decided needs it."""
        return self._client.stop_reason if self._client and (self._client.capped or self.blockwise) else None

    async def on_trial(self, case: Case, trial: Trial, scores: dict[str, Score]) -> None:
        """Fills in `scores`, unless the judge has to wait for the agents."""

        async def judge() -> None:
            scores.update(await self._scoring.judge(self._store, case, trial))

        if not self._scoring.judging.waits and unjudged(scores):
            await self._in_task(judge)

    async def on_backlog(self, on_progress: Callable[[Progress], None] | None) -> None:
        def tell(progress: Progress) -> None:
            reason = progress.sentence if progress.done < progress.calls else ""
            self._store.runs.set_reason(self._run.id, reason)
            if on_progress:
                on_progress(progress)

        async def judge() -> None:
            backlog = Backlog(self._store, self._scoring, self._scoring.awaiting(self._store, self._run))
            await backlog.estimate()
            await backlog.work(tell)

        if self._scoring.judged:
            await self._in_task(judge)

    def stop(self) -> None:
        self._stopped = True
        for task in self._tasks:
            task.cancel()

    async def _in_task(self, judge: Callable[[], Coroutine[None, None, None]]) -> None:
        """Runs the judge in a task of its own, so that `stop` cancels the judge and nothing else."""
        if not self._stopped:
            self._tasks.add(task := self._spawn(judge()))
            await asyncio.wait([task])
            self._tasks.discard(task)
