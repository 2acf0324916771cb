"""The runner starts a run's trials, stores and scores each one, and obeys pause, skip and stop."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from itertools import filterfalse, product
from typing import TYPE_CHECKING

from bakeoff.core.case import Case
from bakeoff.core.events import Noted
from bakeoff.core.experiment import Run
from bakeoff.core.score import Score
from bakeoff.core.trial import Trial
from bakeoff.engine.grading.backlog import JudgeScheduler, Progress, unjudged
from bakeoff.engine.grading.scoring import Scoring
from bakeoff.engine.run.executors import Executor, TrialHandle
from bakeoff.engine.run.schedule import Job, batches
from bakeoff.engine.run.stopping import Ending, StopRules
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import now
from bakeoff.engine.tracing.tracer import Tracer
from bakeoff.engine.trial.execution import LoadedContender
from bakeoff.engine.trial.isolation.trial_process import READ_LATE
from bakeoff.engine.trial.programs.agent import UNSEEN

if TYPE_CHECKING:
    from bakeoff.engine.run.knockout import KnockoutRule

OnTrial = Callable[[Case, Trial, Mapping[str, Score]], None]
"""Called for each trial once it is stored and scored."""

STOPPED = "It was stopped."


class Runner:
    """Made by `launch.start` or `launch.resume`, which lock the run against other processes meanwhile."""

    def __init__(
        self,
        store: Store,
        run: Run,
        contenders: Sequence[LoadedContender],
        executor: Executor,
        scoring: Scoring,
        remarks: Sequence[str],
        tracer: Tracer,
    ) -> None:
        self.run, self.remarks = run, list(remarks)
        self._store, self._contenders, self._executor, self._scoring = store, contenders, executor, scoring
        self._rules, self._tracer = StopRules(store, run), tracer
        self._knockout: KnockoutRule | None = None
        if run.knockout:
            from bakeoff.engine.run import knockout  # NumPy

            self._knockout = knockout.KnockoutRule(store, run)
        self._active: dict[int, TrialHandle] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._busy = Counter[str]()
        self._unpaused, self._changed = asyncio.Event(), asyncio.Event()
        self._unpaused.set()
        self._judge = JudgeScheduler(store, run, scoring, self._unpaused, self._spawn)
        self.remarks += self._judge.remarks
        self._stopped: str | None = None
        self._failure: BaseException | None = None

    async def go(
        self,
        on_trial: OnTrial | None = None,
        flush: float = 0.25,
        judging: Callable[[Progress], None] | None = None,
    ) -> Run:
        """Events are stored, and commands read, every `flush` seconds. Cancelling it stops the run cleanly."""
        self._store.runs.set_state(self.run.id, "running")
        heartbeat = asyncio.ensure_future(self._flush_and_poll(flush))
        heartbeat.add_done_callback(self._on_done)
        ending = Ending("stopped", STOPPED)
        try:
            await self._scoring.catch_up(self._store, self.run)
            if self._judge.blockwise:
                await self._judge.on_backlog(judging)
            self._read_scores(with_errors=False)
            all_started = await self._run_trials(on_trial, judging)
            await self._judge.on_backlog(judging)
            ending = self._ending(all_started)
        finally:
            self.stop()
            await self._drain()
            heartbeat.cancel()
            if self._failure is None:
                self._store.runs.set_state(self.run.id, *ending)
            later = f"To send them again: bakeoff export {self.run.id} --format otlp --trace TO"
            self.remarks += [f"{lost} {later}" for lost in await self._tracer.close()]
        if self._failure:
            raise self._failure
        self.run = self._store.runs.get(self.run.id)
        return self.run

    async def _run_trials(self, on_trial: OnTrial | None, judging: Callable[[Progress], None] | None) -> bool:
        """Returns False if the run ended before all of them started."""
        for batch in batches(
            self._store, self.run, self._contenders, self._judge.blockwise, lambda: self.run.last_case
        ):
            if not await self._dispatch(batch, on_trial):
                return False
            if self._judge.blockwise:
                await self._judge.on_backlog(judging)
                self._read_scores(with_errors=True)
        return True

    def stop(self, reason: str = STOPPED) -> None:
        """Cancels the running trials. Their events so far are kept."""
        self._stopped = self._stopped or reason
        for trial in self._active.values():
            trial.cancel(self._stopped)
        self._judge.stop()
        self._changed.set()

    def _read_scores(self, *, with_errors: bool) -> None:
        if not (self._stopped or self._judge.stop_reason):  # or the judge's work is incomplete
            self._rules.read_scores(with_errors=with_errors)
            if self._knockout:
                self._knockout.read_scores(with_errors=with_errors)
                self.run = self._knockout.run

    def _add_score(self, trial: Trial, score: Score | None) -> None:
        self._rules.add_score(trial, score)
        if self._knockout:
            self._knockout.add_score(trial, score)
            self.run = self._knockout.run

    def _dropped(self, job: Job) -> bool:
        return self._knockout is not None and not self._knockout.takes(
            job.case.id, job.loaded.contender.label
        )

    def _ending(self, all_started: bool) -> Ending:
        if self._stopped:
            return Ending("stopped", self._stopped)
        return (None if all_started else self._early_ending()) or Ending("done", "")

    def _early_ending(self) -> Ending | None:
        stop_reason = self._judge.stop_reason
        return self._rules.ending or (Ending("stopped", stop_reason) if stop_reason else None)

    async def _dispatch(self, jobs: Iterable[Job], on_trial: OnTrial | None) -> bool:
        """Starts the jobs in order and waits for them. Returns False if the run ended before all started."""
        for job in filterfalse(self._dropped, jobs):
            name, width = self._executor.lane(job, self.run.experiment.concurrency)
            while not self._stopped and (self._busy[name] >= width or not self._unpaused.is_set()):
                self._changed.clear()
                await self._changed.wait()
            if self._dropped(job):  # while it waited
                continue
            if self._stopped or self._early_ending():
                await self._drain()
                return False
            self._begin(job, name, on_trial)
        await self._drain()
        return True

    def _begin(self, job: Job, lane_name: str, on_trial: OnTrial | None) -> None:
        case, loaded, repeat, seed = job
        if self._knockout:
            self._knockout.begin(case.id)
        trial = Trial(
            run=self.run.id,
            case=case.id,
            contender=loaded.contender.label,
            repeat=repeat,
            seed=seed,
            started=now(),
        )
        trial = self._tracer.marked(trial.model_copy(update={"id": self._store.trials.begin(trial)}))
        self._active[trial.id] = self._executor.begin(self.run, trial, job, self._unpaused)
        self._busy[lane_name] += 1
        self._spawn(self._complete(trial.id, job.case, lane_name, on_trial))

    async def _complete(self, trial_id: int, case: Case, lane_name: str, on_trial: OnTrial | None) -> None:
        try:
            try:
                trial = await self._active[trial_id].run()
            finally:
                del self._active[trial_id]
            # Stored before it is scored: a scorer can be slow, and after a crash `catch_up` scores it.
            self._store.trials.finish(trial)
            self._pass_on_warnings(trial)
            scores = await self._scoring.apply(self._store, case, trial)
            self._rules.add(trial)
            if not (self._judge.blockwise or self._stopped):
                self._add_score(trial, scores.get(self.run.primary))
        finally:
            self._busy[lane_name] -= 1
            self._changed.set()  # the agents do not wait for the judge
        await self._judge.on_trial(case, trial, scores)
        self._tracer.add_stored(self._store, self.run, trial, hold=unjudged(scores))
        if on_trial:
            on_trial(case, trial, scores)

    def _pass_on_warnings(self, trial: Trial) -> None:
        """Some notes of a trial put its whole contender in doubt. Each kind is said once for it."""
        notes = (event.text for event in trial.events if isinstance(event, Noted))
        for note, kind in product(notes, (READ_LATE, UNSEEN)):
            start = f"{trial.contender}: {kind}"
            if note.startswith(kind) and not any(each.startswith(start) for each in self.remarks):
                self.remarks.append(f"{trial.contender}: {note}")

    def _spawn(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._on_done)
        return task

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        self._changed.set()
        if not task.cancelled() and task.exception():
            self._failure = self._failure or task.exception()
            self.stop()

    async def _drain(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks)

    async def _flush_and_poll(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            fresh = {id: events for id, trial in self._active.items() if (events := trial.take())}
            if fresh:
                with self._store.connection.transaction():
                    for trial, events in fresh.items():
                        self._store.trials.append(trial, events)
            for action, trial_id in self._store.runs.receive(self.run.id):
                self._obey(action, trial_id)

    def _obey(self, action: str, trial_id: int | None) -> None:
        if action == "stop":
            self.stop()
        elif action == "skip" and trial_id in self._active:
            self._active[trial_id].cancel("It was skipped.")
        elif action == "pause":
            self._unpaused.clear()
            self._store.runs.set_state(self.run.id, "paused")
        elif action == "continue":
            self._unpaused.set()
            self._changed.set()
            self._store.runs.set_state(self.run.id, "running")
