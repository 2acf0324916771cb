"""Applying a judged scorer to one trial, and recording with each score how it was judged."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.errors import ContextOverflow, ProviderError, UserError
from bakeoff.core.judge import NEEDS_JUDGE, JudgedScorer, Material, NoVerdict, V, Verdict
from bakeoff.core.score import Score
from bakeoff.core.secrets import redact
from bakeoff.core.trial import Trial
from bakeoff.engine.grading.judge_client import JudgeClient, JudgeStopped, Outcome
from bakeoff.engine.store import Store
from bakeoff.scoring.judge.prompt import prompt_for
from bakeoff.scoring.judge.reading import read_verdict

UNFINISHED = "unfinished"
"""A key in a score's details: some verdicts are missing, so `resume` and `score` ask for them."""


Embed = Callable[[str, Sequence[str]], Awaitable[list[list[float]]]]
"""Given a model and texts. Raises ProviderError, or UserError if it cannot work as it is set up."""

_WAITING = "It is waiting for the judge. If the run has stopped: bakeoff score {run}"


class JudgeSession:
    """The `Judge` that a scorer is handed for one trial."""

    def __init__(self, client: JudgeClient | None, embed: Embed | None, run: str, *, dry_run: bool) -> None:
        self.name = client.name if client else None
        self.unasked: set[str] = set()
        """In a dry run, the questions that would need a call."""
        self.postponed: str | None = None
        """Why a question was not asked. A score from the other questions alone would be biased."""
        self.unfinished = False
        """Trying again later may get the missing verdicts."""
        self.missed = False
        """A question got no verdict, for whatever reason."""
        self._client, self._embed, self._run, self.dry_run = client, embed, run, dry_run
        self._replies: list[str] = []
        self._omissions: list[str] = []

    async def ask(self, instructions: str, material: Material, form: type[V]) -> V:
        try:
            if self._client is None:
                raise NoVerdict(NEEDS_JUDGE)
            outcome = await self._outcome(self._client, instructions, material, form)
            self._replies += outcome.replies
            if outcome.problem:
                raise NoVerdict(
                    f"The judge was asked again, and its reply was still unusable. {outcome.problem}"
                )
        except NoVerdict:
            self.missed = True
            raise
        return read_verdict(outcome.replies[-1], form)

    async def _outcome(
        self, client: JudgeClient, instructions: str, material: Material, form: type[Verdict]
    ) -> Outcome:
        room = client.room
        while True:
            request, omissions = prompt_for(instructions, material, form, room)
            key = client.key(request)
            try:
                outcome = client.recall(key, form)
                if outcome is None and self.dry_run:
                    self.unasked.add(key)
                    raise JudgeStopped(_WAITING.format(run=self._run))
                outcome = outcome or await client.ask(key, request, form)
            except ContextOverflow:
                # A verdict on less of the material is cached as the answer to that smaller question.
                room = sum(len(message.text) for message in request.messages) * 2 // 3
            except JudgeStopped as stop_reason:
                self.postponed, self.unfinished = str(stop_reason), True
                raise
            except ProviderError as error:
                self.unfinished = True
                raise NoVerdict(f"The judge could not be reached. {redact(str(error))}") from None
            else:
                self._omissions += omissions
                return outcome

    async def embed(self, texts: Sequence[str], model: str) -> list[list[float]]:
        if self.dry_run or self._embed is None:
            self.postponed, self.unfinished = _WAITING.format(run=self._run), True
            raise JudgeStopped(self.postponed)
        try:
            return await self._embed(model, [redact(text) for text in texts])
        except ProviderError as error:
            self.unfinished = True
            raise NoVerdict(redact(str(error))) from None
        except UserError as error:
            raise NoVerdict(str(error)) from None

    def annotated(self, score: Score, first: bool) -> Score:
        """Adds how the score was judged. Only a scorer's `first` score stores the judge's replies."""
        if self.postponed:
            return Score.unscored(score.name, self.postponed)
        details: dict[str, JsonValue] = {"replies": [*self._replies]} if first and self._replies else {}
        reason = score.reason.replace(NEEDS_JUDGE, NEEDS_JUDGE.replace("RUN", self._run))
        if omissions := list(dict.fromkeys(self._omissions)):
            details["condensed"] = [*omissions]
            seen = ", ".join(omissions[:3]) + (", and more" if len(omissions) > 3 else "")
            reason = f"(Condensed to fit the judge's context: {seen}.) {reason}".rstrip()
        return score.model_copy(update={"reason": reason, "details": score.details | details})


@dataclass
class Judging:
    """A run's judge and embeddings, either of which may be missing."""

    client: JudgeClient | None = None
    embed: Embed | None = None
    waits: bool = True
    """Judge only after the agents: sharing a local server would swap models and distort their timings."""
    _preparing: WeakValueDictionary[tuple[str, str], asyncio.Lock] = field(
        default_factory=WeakValueDictionary
    )

    def stamp(self, scorer: JudgedScorer, name: str) -> tuple[str | None, dict[str, JsonValue]]:
        """The judge and the settings that are stored with the score of that name."""
        if self.client is None or name in scorer.unjudged:
            return None, scorer.settings()
        return self.client.name, scorer.settings() | {"judge": self.client.settings}

    async def scores(
        self,
        store: Store,
        name: str,
        scorer: JudgedScorer,
        case: Case,
        trial: Trial,
        unasked: set[str] | None,
    ) -> list[Score]:
        """Given `unasked`, this is a dry run, which adds to that set the questions that would need a call."""
        session = JudgeSession(self.client, self.embed, trial.run, dry_run=unasked is not None)
        try:
            if type(scorer).prepare is not JudgedScorer.prepare and name not in case.prepared:
                lock = self._preparing.setdefault((name, case.id), asyncio.Lock())
                async with nullcontext() if session.dry_run else lock:
                    case = await _prepare(store, name, scorer, case, trial, session)
            scores = await scorer.score(case, trial, session)
        except NoVerdict as failure:
            scores = [Score.unscored(measure.name, str(failure)) for measure in scorer.measures]
        if unasked is not None:
            unasked |= session.unasked
        first = next((score for score in scores if score.name not in scorer.unjudged), None)
        stamped = []
        for score in scores:
            judged = score.name not in scorer.unjudged
            score = session.annotated(score, first=score is first) if judged else score
            unfinished = session.unfinished and (judged or score.state == "unscored")
            judge, settings = self.stamp(scorer, score.name)
            details = score.details | ({UNFINISHED: True} if unfinished else {})
            stamped.append(
                score.model_copy(update={"judge": judge, "settings": settings, "details": details})
            )
        return stamped


async def _prepare(
    store: Store, name: str, scorer: JudgedScorer, case: Case, trial: Trial, session: JudgeSession
) -> Case:
    case = store.runs.case(trial.run, case.id)
    if name in case.prepared:
        return case
    try:
        made = await scorer.prepare(case, session)
    except NoVerdict:
        if session.unasked:
            session.unasked.add(f"{name} {trial.id}")  # the question that would have followed
        raise
    if made is None:
        return case
    # A result made with a verdict missing is used this once, and is not stored.
    if not session.missed:
        store.runs.set_prepared(trial.run, case.id, name, made)
    return case.model_copy(update={"prepared": {**case.prepared, name: made}})
