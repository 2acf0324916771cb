"""Applying a judged scorer to one trial: its case is prepared once, and its scores say how they came about."""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.judge import JudgedScorer, NoVerdict
from bakeoff.core.score import Score
from bakeoff.core.trial import Trial
from bakeoff.engine.grading.judge_client import JudgeClient
from bakeoff.engine.grading.judge_session import Embed, JudgeSession
from bakeoff.engine.store import Store

UNFINISHED = "unfinished"
"""In a score's details: the judge was not heard in full, so `resume` and `score` go on with it."""


@dataclass
class Judging:
    """A run's judge and embeddings, either of which may be missing."""

    client: JudgeClient | None = None
    embed: Embed | None = None
    waits: bool = True
    """On a local server, calls beside the agents' would have models swapped, and slow what is being timed."""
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
        """With `unasked` it is a rehearsal, which adds to that set the questions that would take a call."""
        session = JudgeSession(self.client, self.embed, trial.run, dry_run=unasked is not None)
        try:
            case = await self._prepared(store, name, scorer, case, trial, session)
            scores = await scorer.score(case, trial, session)
        except NoVerdict as failure:
            scores = [Score.unscored(measure.name, str(failure)) for measure in scorer.measures]
        if unasked is not None:
            unasked |= session.unasked
        first = next((score for score in scores if score.name not in scorer.unjudged), None)
        stamped = []
        for score in scores:
            judged = score.name not in scorer.unjudged
            score = session.marked(score, first=score is first) if judged else score
            unfinished = session.unfinished and (judged or score.state == "unscored")
            judge, settings = self.stamp(scorer, score.name)
            details = score.details | ({UNFINISHED: True} if unfinished else {})
            stamped.append(
                score.model_copy(update={"judge": judge, "settings": settings, "details": details})
            )
        return stamped

    async def _prepared(
        self, store: Store, name: str, scorer: JudgedScorer, case: Case, trial: Trial, session: JudgeSession
    ) -> Case:
        if type(scorer).prepare is JudgedScorer.prepare or name in case.prepared:
            return case
        if session.dry_run:
            return await _prepare(store, name, scorer, case, trial, session)
        async with self._preparing.setdefault((name, case.id), asyncio.Lock()):
            return await _prepare(store, name, scorer, case, trial, session)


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
    # What was made while the judge was away serves this once, and is not frozen.
    if not session.missed:
        store.runs.set_prepared(trial.run, case.id, name, made)
    return case.model_copy(update={"prepared": {**case.prepared, name: made}})
