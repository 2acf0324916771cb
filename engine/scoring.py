"""Applying scorers to stored trials."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError, suggest
from bakeoff.core.experiment import Run
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.trial import COUNTED, Trial
from bakeoff.engine.guests.loading import short_name
from bakeoff.engine.guests.scorers import FunctionScorer, resolve_scorer
from bakeoff.engine.recording.tracebacks import describe, trace
from bakeoff.engine.store import Store


class Scoring:
    def __init__(
        self, refs: Sequence[str], settings: Mapping[str, Mapping[str, JsonValue]], folder: Path
    ) -> None:
        self.scorers = {ref: resolve_scorer(ref, folder, settings.get(short_name(ref), {})) for ref in refs}
        self._declared: set[tuple[str, Measure]] = set()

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

    async def prepare(self, cases: Sequence[Case]) -> list[Case]:
        prepared = list(cases)
        for ref, scorer in self.scorers.items():
            if type(scorer).prepare is not Scorer.prepare:
                prepared = [await _prepared(case, short_name(ref), scorer) for case in prepared]
        return prepared

    async def apply(self, store: Store, case: Case, trial: Trial) -> dict[str, Score]:
        """Scores a stored trial. Of two scores with one name, the later scorer's stands."""
        if trial.status not in COUNTED:
            return {}
        scores = [score for ref in self.scorers for score in await self._score(ref, case, trial)]
        measures = {score.name: Measure(name=score.name, unit="number") for score in scores} | self.measures
        fresh = {(trial.run, measures[score.name]): None for score in scores}.keys() - self._declared
        with store.connection.transaction():
            if fresh:
                store.scores.declare(
                    trial.run, [each for each in measures.values() if (trial.run, each) in fresh]
                )
            store.scores.add(trial.id, scores)
        self._declared |= fresh
        return {score.name: score for score in scores}

    async def _score(self, ref: str, case: Case, trial: Trial) -> list[Score]:
        scorer = self.scorers[ref]
        try:
            stamp = {"scorer": ref, "version": scorer.version, "settings": scorer.settings()}
            return [score.model_copy(update=stamp) for score in await scorer.score(case, trial)]
        except Exception as error:  # noqa: BLE001 - a scorer may be a user's code, and the run goes on
            reason = f"The scorer raised {describe(error)}"
            facts = {"scorer": ref, "version": scorer.version, "details": {"traceback": trace(error)}}
            names = [measure.name for measure in scorer.measures] or [short_name(ref)]
            return [Score.unscored(name, reason).model_copy(update=facts) for name in names]

    async def catch_up(self, store: Store, run: Run) -> None:
        """Scores the trials that ended just before their process did."""
        lacking = {trial for ref in self.scorers for trial in store.scores.lacking(run.id, ref)}
        for trial in map(store.trials.get, sorted(lacking)):
            await self.apply(store, store.runs.case(run.id, trial.case), trial)


async def _prepared(case: Case, name: str, scorer: Scorer) -> Case:
    try:
        made = await scorer.prepare(case)
    except UserError:
        raise
    except Exception as error:
        raise UserError(f"The scorer {name} could not prepare case {case.id}: {describe(error)}") from error
    return case if made is None else case.model_copy(update={"prepared": {**case.prepared, name: made}})
