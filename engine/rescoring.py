"""Scoring a stored run again, or with further scorers."""

from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

from bakeoff.core.experiment import Experiment
from bakeoff.core.record import Record
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import COUNTED
from bakeoff.engine.guests.loading import anchored, folder_of
from bakeoff.engine.scoring import Scoring
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter


class ScoreSummary(Record):
    contender: str
    measure: Measure
    mean: float | None
    """Over trials."""
    scored: int
    not_applicable: int
    unscored: int
    problem: str | None
    """Why the first unscored trial is."""


class Rescored(Record):
    run: str
    trials: int
    scores: list[ScoreSummary]


async def rescore(
    store: Store, run_name: str, given: Experiment, progress: Callable[[int, int], None] | None = None
) -> Rescored:
    """Applies the scorers that `given` names, or else the run's own. Trials added later get them too."""
    run_id = store.runs.get(run_name).id
    with store.runs.lease(run_id):
        run = store.runs.get(run_id)
        folder = folder_of(run)
        refs = [anchored(ref, folder) for ref in given.scorers] or run.scorers
        settings = run.experiment.scorer_settings | given.scorer_settings
        scoring = Scoring(refs, settings, folder)
        trials = list(store.trials.ids(Filter(runs=(run.id,), statuses=COUNTED)))
        found: defaultdict[tuple[str, str], list[Score]] = defaultdict(list)
        for done, trial_id in enumerate(trials, 1):
            trial = store.trials.get(trial_id)
            for score in (await scoring.apply(store, store.runs.case(run.id, trial.case), trial)).values():
                reason = score.reason if score.state == "unscored" else ""
                found[score.name, trial.contender].append(
                    Score(name="", state=score.state, value=score.value, reason=reason)
                )
            if progress:
                progress(done, len(trials))
        experiment = run.experiment.model_copy(update={"scorer_settings": settings})
        scorers = (*(ref for ref in run.scorers if ref not in refs), *refs)
        store.runs.extend(run.model_copy(update={"scorers": scorers, "experiment": experiment}))
    summaries = [
        _summary(contender.label, measure, found[name, contender.label])
        for name, measure in store.scores.measures(run.id).items()
        for contender in run.contenders
        if (name, contender.label) in found
    ]
    return Rescored(run=run.id, trials=len(trials), scores=summaries)


def _summary(contender: str, measure: Measure, scores: list[Score]) -> ScoreSummary:
    values = [score.value for score in scores if score.value is not None]
    states = [score.state for score in scores]
    return ScoreSummary(
        contender=contender,
        measure=measure,
        mean=fmean(values) if values else None,
        scored=states.count("scored"),
        not_applicable=states.count("not_applicable"),
        unscored=states.count("unscored"),
        problem=next((score.reason for score in scores if score.state == "unscored"), None),
    )
