"""Applying scorers to stored trials."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from pydantic import JsonValue

from bakeoff.core import registry
from bakeoff.core.case import Case
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Criterion, Run
from bakeoff.core.judge import JudgedScorer
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.trial import COUNTED, Trial
from bakeoff.engine.grading.judged import UNFINISHED, Judging
from bakeoff.engine.store import Store
from bakeoff.engine.store.connection import StoreError
from bakeoff.engine.trial.recording.tracebacks import describe, trace
from bakeoff.engine.trial.user_code.loading import short_name
from bakeoff.engine.trial.user_code.scorers import FunctionScorer, resolve_scorer
from bakeoff.scoring.answer import FollowsCorrect
from bakeoff.scoring.judge.scorers import CriterionScorer


class Scoring:
    """A run's scorers, by reference."""

    def __init__(
        self,
        refs: Sequence[str],
        settings: Mapping[str, Mapping[str, JsonValue]],
        folder: Path,
        criteria: Mapping[str, Criterion] = MappingProxyType({}),
    ) -> None:
        self.scorers = {
            ref: CriterionScorer(ref, criteria[ref])
            if ref in criteria
            else resolve_scorer(ref, folder, settings.get(short_name(ref), {}))
            for ref in refs
        }
        self.judged = {ref: each for ref, each in self.scorers.items() if isinstance(each, JudgedScorer)}
        self.judging = Judging()
        self._declared: set[tuple[str, Measure]] = set()
        others = [each for ref, each in self.scorers.items() if ref not in criteria]
        taken = {*registry.entries("scorer"), *(measure.name for each in others for measure in each.measures)}
        if clash := next((name for name in criteria if name in taken), None):
            raise UserError(f"'{clash}' is already a score or a scorer. Give the criteria another name.")

    def check(self, settings: Mapping[str, object], primary: str) -> None:
        names = [short_name(ref) for ref in self.scorers]
        if unused := next((name for name in settings if name not in names), None):
            raise UserError(
                f"There are settings for '{unused}', which is not among the scorers.{suggest(unused, names)}"
            )
        known = [name for name, measure in self.measures.items() if measure.unit != "category"]
        # A function that returns a dict names its scores only once it has run.
        open_ended = any(isinstance(each, FunctionScorer) for each in self.scorers.values())
        if primary not in known and (suggest(primary, known) or not open_ended):
            raise UserError(
                f"No scorer gives '{primary}'.{suggest(primary, known)} Known: {', '.join(known)}."
            )

    @property
    def measures(self) -> dict[str, Measure]:
        return {measure.name: measure for scorer in self.scorers.values() for measure in scorer.measures}

    @property
    def judged_names(self) -> list[str]:
        """The names of the scores that may need the judge."""
        scorers = self.judged.values()
        return [
            each.name for scorer in scorers for each in scorer.measures if each.name not in scorer.unjudged
        ]

    async def prepare(self, cases: Sequence[Case]) -> list[Case]:
        """Lets each scorer prepare the cases. A judged scorer does so later, when it first scores one."""
        prepared = list(cases)
        for ref, scorer in self.scorers.items():
            if type(scorer).prepare is not Scorer.prepare and ref not in self.judged:
                prepared = [await _prepared(case, short_name(ref), scorer) for case in prepared]
        return prepared

    async def apply(self, store: Store, case: Case, trial: Trial, *, judged: bool = True) -> dict[str, Score]:
        """Scores a stored trial without calling any model: what needs a call is left for `judge`.

        Of two scores with one name, the later scorer's is used.
        """
        if trial.status not in COUNTED:
            return {}
        refs = [ref for ref in self.scorers if judged or ref not in self.judged]
        given: list[list[Score]] = []
        for ref in refs:
            given.append(await self._score(store, ref, case, trial, set(), _judged_correct(given)))
        return self._stored(store, trial, given)

    async def dry_run(self, store: Store, case: Case, trial: Trial) -> set[str]:
        """The questions that `judge` would have to ask."""
        unasked: set[str] = set()
        for ref in self.judged:
            await self._score(store, ref, case, trial, unasked)
        return unasked

    async def judge(self, store: Store, case: Case, trial: Trial) -> dict[str, Score]:
        """Applies the judged scorers, calling the judge."""
        given = await asyncio.gather(*(self._score(store, ref, case, trial, None) for ref in self.judged))
        if correct := _judged_correct(given):
            for ref, scorer in self.scorers.items():
                if isinstance(scorer, FollowsCorrect):
                    scores = await self._score(store, ref, case, trial, None, correct)
                    # A later scorer may have taken a name over.
                    given.append([each for each in scores if self.measures[each.name] in scorer.measures])
        return self._stored(store, trial, given)

    def awaiting(self, store: Store, run: Run) -> list[int]:
        """The trials whose judged scores are unfinished, or come from another judge or other settings."""
        found = set()
        for ref, scorer in self.judged.items():
            for trial, score in store.scores.given_by(run.id, ref):
                stamp = self.judging.stamp(scorer, score.name)
                if score.details.get(UNFINISHED) or (score.judge, score.settings) != stamp:
                    found.add(trial)
            found.update(store.scores.not_scored_by(run.id, ref))
        return sorted(found)

    async def catch_up(self, store: Store, run: Run) -> None:
        """Scores the trials that were stored but not yet scored when an earlier process ended."""
        plain = [ref for ref in self.scorers if ref not in self.judged]
        lacking = {trial for ref in plain for trial in store.scores.not_scored_by(run.id, ref)}
        for trial in map(store.trials.get, sorted(lacking)):
            await self.apply(store, store.runs.case(run.id, trial.case), trial)

    async def _score(
        self,
        store: Store,
        ref: str,
        case: Case,
        trial: Trial,
        unasked: set[str] | None,
        correct: Score | None = None,
    ) -> list[Score]:
        scorer = self.scorers[ref]
        try:
            stamp: dict[str, object] = {"scorer": ref, "version": scorer.version}
            if isinstance(scorer, JudgedScorer):
                scores = await self.judging.scores(store, short_name(ref), scorer, case, trial, unasked)
            elif isinstance(scorer, FollowsCorrect):
                scores = await scorer.score(case, trial, correct)
            else:
                stamp["settings"], scores = scorer.settings(), await scorer.score(case, trial)
            return [score.model_copy(update=stamp) for score in scores]
        except StoreError:
            raise
        except Exception as error:  # noqa: BLE001 - a scorer may be a user's code, and the run goes on
            reason = f"The scorer raised {describe(error)}"
            facts = {"scorer": ref, "version": scorer.version, "details": {"traceback": trace(error)}}
            names = [measure.name for measure in scorer.measures] or [short_name(ref)]
            return [Score.unscored(name, reason).model_copy(update=facts) for name in names]

    def _stored(self, store: Store, trial: Trial, given: Sequence[list[Score]]) -> dict[str, Score]:
        scores = [score for own in given for score in own]
        measures = {score.name: Measure(name=score.name, unit="number") for score in scores} | self.measures
        fresh = {(trial.run, measures[score.name]) for score in scores} - self._declared
        # In a run of mixed cases, a scorer that does not apply must not overrule one that does.
        applied = {score.name for score in scores if score.state != "not_applicable"}
        scores = [each for each in scores if each.state != "not_applicable" or each.name not in applied]
        with store.connection.transaction():
            if fresh:
                store.scores.declare(
                    trial.run, [each for each in measures.values() if (trial.run, each) in fresh]
                )
            store.scores.add(trial.id, scores)
        self._declared |= fresh
        return {score.name: score for score in scores}


def _judged_correct(given: Sequence[list[Score]]) -> Score | None:
    return next((score for own in given for score in own if score.name == "correct" and score.judge), None)


async def _prepared(case: Case, name: str, scorer: Scorer) -> Case:
    try:
        made = await scorer.prepare(case)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The scorer {name} could not prepare case {case.id}: {describe(error)}") from error
    return case if made is None else case.model_copy(update={"prepared": {**case.prepared, name: made}})
