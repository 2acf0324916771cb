"""Judging many stored trials: counting the calls first, then making them side by side."""

import asyncio
from collections.abc import Callable, Sequence
from typing import NamedTuple

from bakeoff.core.experiment import Run
from bakeoff.core.text import plural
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
        if not self.done:
            return f"Judging{who}: about {plural(self.calls, 'call')}."
        return f"Judging{who}: {self.done:,} of about {plural(self.calls, 'call')}."


def forecast(judge: str, scoring: Scoring, run: Run) -> str:
    """For a judge that works beside the agents, whose steps cannot be counted before they are taken."""
    calls = plural(run.planned * len(scoring.judged), "call")
    return f"{judge} judges each trial as it ends: about {calls}, and more for scores that go step by step."


class Backlog:
    def __init__(self, store: Store, scoring: Scoring, trials: Sequence[int]) -> None:
        self._store, self._scoring, self._trials = store, scoring, trials
        self._client = scoring.judging.client
        self._before = self._client.answered if self._client else 0
        self._calls = 0

    async def estimate(self) -> Progress:
        """Calls no model, and stores no score."""
        unasked: set[str] = set()
        for trial in map(self._store.trials.get, self._trials):
            case = self._store.runs.case(trial.run, trial.case)
            unasked |= await self._scoring.dry_run(self._store, case, trial)
            await asyncio.sleep(0)  # so that a request to stop is heard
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
        try:
            while self._calls and not all(each.done() for each in workers):
                progress(self._progress())
                done, _ = await asyncio.wait(
                    workers, timeout=_PROGRESS_SECONDS, return_when="FIRST_EXCEPTION"
                )
                if any(each.exception() for each in done):
                    break
            await asyncio.gather(*workers)
        finally:
            for each in workers:
                each.cancel()
            await asyncio.wait(workers)
        if self._calls:
            progress(self._progress()._replace(done=self._progress().calls))

    def _progress(self) -> Progress:
        done = self._client.answered - self._before if self._client else 0
        return Progress(self._client.name if self._client else None, done, max(done, self._calls))
