"""Running a search. Its candidates are added to the run as contenders, and its trials are ordinary trials.

Each proposal is stored before it is run. To resume, the search starts over and is given what is stored.
"""

import asyncio
import queue
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bakeoff.core.errors import UserError
from bakeoff.core.experiment import ContenderRef
from bakeoff.core.model import Model
from bakeoff.core.search import Proposal, Search
from bakeoff.core.text import one_line
from bakeoff.core.trial import COUNTED
from bakeoff.engine.grading.backlog import Progress
from bakeoff.engine.run.improve.search import Prompts, Scores, SearchOver, best, search
from bakeoff.engine.run.improve.writer import option_to_rewrite, write
from bakeoff.engine.run.runner import OnTrial, Runner
from bakeoff.engine.run.schedule import Job
from bakeoff.engine.run.versions import Lineage
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.trials import TrialRow
from bakeoff.engine.trial.execution import LoadedContender

_SPENT = "The search used its share."


class _Interrupted(Exception):
    """The run has been stopped, or has reached a cap."""


class SearchRunner(Runner):
    def __init__(self, writer: Model, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._writer, self._loaded = writer, {each.contender.label: each for each in self._contenders}
        self._original = self._contenders[0]
        self._choose, self._learn, self._test = self._search.split.parts(
            [case.id for case in self._store.runs.case_rows(self.run.id)]
        )
        self._to_replay = list(self._search.proposals)
        self._tried: set[tuple[str, str]] = set()
        self._on_trial: OnTrial | None = None
        self._judging: Callable[[Progress], None] | None = None
        self._writing: asyncio.Future[Any] | None = None
        for each in self._search.proposals:
            self._rules.add_writer(each.usage)

    @property
    def _search(self) -> Search:
        assert self.run.search
        return self.run.search

    def stop(self, *reason: str) -> None:
        super().stop(*reason)
        if self._writing:
            self._writing.cancel()

    async def _run_trials(self, on_trial: OnTrial | None, judging: Callable[[Progress], None] | None) -> bool:
        self._on_trial, self._judging = on_trial, judging
        try:
            if self._search.winner is None:
                self._choose_winner(await self._serve_search())
            await self._run_test()
        except _Interrupted:
            return False
        return True

    async def _serve_search(self) -> str:
        """gepa runs in a thread, and waits there while its requests are carried out here."""
        trials = _FromThread(self._scores, self._rewrite)
        arguments = self._prompts(self._original), self._learn, self._choose, trials, self.run.experiment.seed
        thread = asyncio.ensure_future(asyncio.to_thread(search, *arguments))
        thread.add_done_callback(lambda _: trials.requests.put_nowait(None))
        try:
            while work := await trials.requests.get():
                trials.replies.put(await work())
        except SearchOver as over:
            return str(over)
        finally:
            trials.replies.put(None)
        return thread.result()

    def _prompts(self, loaded: LoadedContender) -> Prompts:
        return {name: str(loaded.contender.options[name]) for name in self._search.options}

    def _with(self, prompts: Prompts) -> str | None:
        return next((label for label, each in self._loaded.items() if self._prompts(each) == prompts), None)

    def _rows(self, label: str | None) -> dict[str, TrialRow]:
        """A contender's trials that count, by case."""
        chosen = Filter(runs=(self.run.id,), contender=label, statuses=COUNTED)
        return {row.case: row for row in self._store.trials.rows(chosen)}

    def _stored_scores(self, label: str, cases: Sequence[str]) -> Scores:
        rows = self._rows(label)
        return [rows[case].score if case in rows else None for case in cases]

    def _missing(self, labels: Sequence[str], cases: Sequence[str]) -> list[tuple[str, str]]:
        rows = {label: self._rows(label) for label in labels}
        return [(label, case) for case in dict.fromkeys(cases) for label in labels if case not in rows[label]]

    @property
    def _begun(self) -> int:
        return self._store.trials.begun(self.run.id)

    async def _run(self, trials: Sequence[tuple[str, str]]) -> None:
        self._tried.update(trials)
        jobs = (
            Job(self._store.runs.case(self.run.id, case), self._loaded[label], 0, self.run.experiment.seed)
            for label, case in trials
        )
        all_started = await self._dispatch(jobs, self._on_trial)
        if self.run.primary in self._scoring.judged_names:
            await self._judge.on_backlog(self._judging)
        if self._stopped or not all_started:
            raise _Interrupted

    async def _scores(self, prompts: Prompts, cases: Sequence[str]) -> Scores:
        label = self._with(prompts) or ""
        missing = [each for each in self._missing([label], cases) if each not in self._tried]
        if len(missing) > self._search.split.left_to_search(self._begun):
            raise SearchOver(_SPENT)
        await self._run(missing)
        scores = self._stored_scores(label, cases)
        if all(score is None for score in scores):
            [last] = self._store.trials.rows(
                Filter(runs=(self.run.id,), contender=label), descending=True, count=1
            )
            score = self._store.scores.of(last.id).get(self.run.primary)
            why = self._store.trials.get(last.id, events=False).problem or (score.reason if score else "")
            self.stop(f"{label} got no score on {len(cases)} cases in a row. {one_line(why, 300)}".strip())
            raise _Interrupted
        return scores

    async def _rewrite(self, prompts: Prompts, cases: Sequence[str]) -> Prompts:
        parent = self._with(prompts) or ""
        proposal = next((each for each in self._to_replay if each.parent == parent), None)
        if proposal:
            self._to_replay.remove(proposal)
        elif self._search.split.affords_candidate(self._begun):
            proposal = await self._propose(parent, prompts, cases)
        else:
            raise SearchOver(_SPENT)
        return {proposal.option: proposal.text} if proposal.label else {}

    async def _propose(self, parent: str, prompts: Prompts, cases: Sequence[str]) -> Proposal:
        await self._run([])  # which heeds a stop
        if self._early_ending():
            raise _Interrupted
        rows, earlier = self._rows(parent), self._search.proposals
        scored = [
            rows[case] for case in dict.fromkeys(cases) if case in rows and rows[case].score is not None
        ]
        worst_first = sorted(scored, key=lambda row: row.score or 0)
        failed = [
            self._store.trials.get(row.id) for row in worst_first if row.score != 1 or row is worst_first[0]
        ]
        option = option_to_rewrite(prompts, failed, [each.option for each in earlier])
        self._store.runs.set_reason(
            self.run.id, f"{self._writer.spec.ref} is rewriting {option} of {parent}."
        )
        seed = self.run.experiment.seed + len(earlier)
        self._writing = writing = asyncio.ensure_future(
            write(self._store, self.run, self._writer, option, prompts[option], failed, seed)
        )
        await asyncio.wait([writing])
        self._store.runs.set_reason(self.run.id, "")
        if writing.cancelled():
            raise _Interrupted
        try:
            text, rejected, usage = writing.result()
        except UserError as error:
            self.stop(str(error))
            raise _Interrupted from None
        if not rejected and (same := self._with(prompts | {option: text})):
            rejected = f"it is the same as {same}"
        label = None if rejected else self._add_candidate(self._loaded[parent], option, text)
        proposal = Proposal(
            parent=parent,
            option=option,
            text=text,
            cases=tuple(cases),
            label=label,
            rejected=rejected,
            usage=usage,
        )
        self._save({"proposals": (*earlier, proposal)})
        self._rules.add_writer(usage)
        return proposal

    def _add_candidate(self, parent: LoadedContender, option: str, text: str) -> str:
        new = parent.contender.model_copy(update={"options": {**parent.contender.options, option: text}})
        ref = ContenderRef(run=self.run.id, label=parent.contender.label)
        label = Lineage(self._store).name_for(new, ref, list(self._loaded))
        self._loaded[label] = replace(parent, contender=new.model_copy(update={"label": label}))
        return label

    def _save(self, changes: Mapping[str, object]) -> None:
        contenders = tuple(each.contender for each in self._loaded.values())
        update = {"search": self._search.model_copy(update=changes), "contenders": contenders}
        self.run = self._store.runs.extend(self._store.runs.get(self.run.id).model_copy(update=update))

    def _choose_winner(self, ended: str) -> None:
        original, *candidates = self._loaded
        scores = {label: self._stored_scores(label, self._choose) for label in candidates}
        winner = best(self._stored_scores(original, self._choose), scores)
        trials = self._store.trials.count(Filter(runs=(self.run.id,), statuses=COUNTED))
        trials += 2 * len(self._test) if winner else 0
        self._save({"winner": winner or original, "ended": ended, "trials": trials})

    async def _run_test(self) -> None:
        finalists = [each.label for each in self.run.finalists]
        for _ in range(2 if finalists[1:] else 0):  # the second time, for the trials that ended in error
            await self._run(self._missing(finalists, self._test)[: self._search.split.budget - self._begun])


class _FromThread:
    """The `Trials` of a search in another thread. The reply None ends that search."""

    def __init__(
        self,
        scores: Callable[[Prompts, Sequence[str]], Awaitable[Scores]],
        rewrite: Callable[[Prompts, Sequence[str]], Awaitable[Prompts]],
    ) -> None:
        self.requests = asyncio.Queue[Callable[[], Awaitable[object]] | None]()
        self.replies = queue.SimpleQueue[object]()
        self.scores, self.rewrite = partial(self._ask, scores), partial(self._ask, rewrite)
        self._loop = asyncio.get_running_loop()

    def _ask(self, work: Callable[..., Awaitable[object]], *arguments: object) -> Any:
        self._loop.call_soon_threadsafe(self.requests.put_nowait, partial(work, *arguments))
        if (reply := self.replies.get()) is None:
            raise SearchOver
        return reply
