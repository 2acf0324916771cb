"""Scoring a stored run again, or with further scorers."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from bakeoff.core.case import Case
from bakeoff.core.errors import UserError
from bakeoff.core.experiment import Experiment, Run
from bakeoff.core.record import Record
from bakeoff.core.report import Table
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import quantity
from bakeoff.core.trial import COUNTED
from bakeoff.engine.config.flags import RESCORING
from bakeoff.engine.grading.backlog import Backlog, Progress
from bakeoff.engine.grading.judge_usage import JudgeUsage, judge_usage, left_undone
from bakeoff.engine.grading.scoring import Scoring
from bakeoff.engine.grading.setup import connect_judge, expanded, scoring_for
from bakeoff.engine.store import Store
from bakeoff.engine.store.filters import Filter
from bakeoff.engine.store.marks import PERSON
from bakeoff.engine.trial.user_code import in_memory
from bakeoff.engine.trial.user_code.loading import anchored, folder_of, shown
from bakeoff.engine.trial.user_code.scorers import SCORED_INSIDE
from bakeoff.engine.trial.user_code.shared_state import shared_variable

_MERGED = ("scorer_settings", "criteria", "endpoints", "prices")


class ScoreSummary(Record):
    contender: str
    measure: Measure
    mean: float | None
    """The mean over trials, not over cases."""
    scored: int
    not_applicable: int
    unscored: int
    problem: str | None
    """The reason given for the first unscored trial."""


class Rescored(Record):
    run: str
    trials: int
    scores: list[ScoreSummary]
    judges: list[JudgeUsage]
    """What each judge of the run has cost so far."""
    unfinished: str | None
    """What is still to judge, and why."""

    def table(self) -> Table:
        rows = [
            [each.measure.name, each.contender, quantity(each.mean, each.measure.unit)]
            + [str(number) for number in (each.scored, each.not_applicable, each.unscored)]
            for each in self.scores
            if each.measure.unit != "category"
        ]
        return Table("", ["score", "contender", "mean", "scored", "n/a", "unscored"], rows, words=2)


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class RescoreListener:
    scoring: Callable[[int, int], None] = _ignore
    """Given the trials done, and their total."""
    estimate: Callable[[Progress], None] = _ignore
    """Given the number of judge calls before anything is stored. It may raise to refuse them."""
    judging: Callable[[Progress], None] = _ignore
    download: Callable[[str, int, int | None], None] = _ignore
    remark: Callable[[str], None] = _ignore


async def rescore(
    store: Store,
    run_name: str,
    given: Experiment,
    listener: RescoreListener | None = None,
    *,
    corrected: Case | None = None,
) -> Rescored:
    """Applies the scorers that `given` names, or else the run's own. Trials added later get them too.

    A `corrected` case replaces the stored one once the scorers are ready, and only its trials are scored.
    """
    from bakeoff.engine.run.contenders import providers_for  # these load LangChain
    from bakeoff.engine.run.launch import check_endpoints

    check_endpoints(given)
    run_id, listener = store.runs.get(run_name).id, listener or RescoreListener()
    with store.runs.lease(run_id):
        run = store.runs.get(run_id)
        folder, experiment = folder_of(run), _updated(run.experiment, given)
        named = expanded(anchored(ref, folder) for ref in given.scorers)
        missing = [] if named else [ref for ref in run.scorers if in_memory.is_missing(ref)]
        refs = named or (*(ref for ref in run.scorers if ref not in missing), *given.criteria)
        cases = store.runs.cases(run.id) if experiment.judge else []
        scoring, remarks = scoring_for(experiment, refs, folder, cases, fill=not named)
        remarks += [
            f"The scorer {shown(ref)} is left out: it was passed from Python. Pass it to bakeoff.score() to apply it."
            for ref in missing
        ]
        if run.received and not named:
            remarks += [
                f"The scorer {ref} is left out: {run.received.file} names it. Apply your own with --scorer."
                for ref in run.received.scorers
            ]
            if scoring.judged and not experiment.judge and store.scores.judges(run.id):
                raise UserError(
                    f"Run {run.id} came from {run.received.file}, whose judge is not used. "
                    f"Name yours first: bakeoff score {run.id} --judge MODEL"
                )
        # A scorer in memory gets a new reference with each edit, and the latest replaces the earlier ones.
        names = {shown(ref) for ref in scoring.scorers if in_memory.key_of(ref)}
        kept = (ref for ref in run.scorers if not (in_memory.key_of(ref) and shown(ref) in names))
        scorers = (*(ref for ref in kept if ref not in scoring.scorers), *scoring.scorers)
        run = run.model_copy(update={"scorers": scorers, "experiment": experiment})
        trials = list(
            store.trials.ids(
                Filter(runs=(run.id,), case=corrected.id if corrected else None, statuses=COUNTED)
            )
        )
        remarks += _unseen_state(store, run, scoring, trials)
        async with providers_for(experiment, listener.download) as providers:
            attach_judge = await connect_judge(scoring, experiment, providers)
            attach_judge(store, run)
            for remark in (*remarks, *providers.remarks):
                listener.remark(remark)
            backlog = Backlog(store, scoring, trials if scoring.judged else [])
            listener.estimate(await backlog.estimate())
            # Stored first, so that `score` and `resume` go on with the same judge if this is cut short.
            store.runs.extend(run)
            for case in await scoring.prepare([corrected] if corrected else []):
                store.runs.replace_case(run.id, case)
            for done, trial in enumerate(map(store.trials.get, trials), 1):
                await scoring.apply(store, store.runs.case(run.id, trial.case), trial, judged=False)
                listener.scoring(done, len(trials))
                await asyncio.sleep(0)  # lets Ctrl-C through
            await backlog.work(listener.judging)
    return Rescored(
        run=run.id,
        trials=len(trials),
        scores=_summaries(store, run, list(scoring.scorers)),
        judges=judge_usage(store, run.id),
        unfinished=left_undone(store, run) if scoring.judged else None,
    )


def _updated(experiment: Experiment, given: Experiment) -> Experiment:
    changes = {name: getattr(given, name) for name in RESCORING if name in given.model_fields_set}
    changes |= {name: getattr(experiment, name) | getattr(given, name) for name in _MERGED}
    return experiment.model_copy(update=changes)


def _summaries(store: Store, run: Run, refs: Sequence[str]) -> list[ScoreSummary]:
    contenders = {row.id: row.contender for row in store.trials.rows(Filter(runs=(run.id,)))}
    found: defaultdict[tuple[str, str], list[Score]] = defaultdict(list)
    given = [each for ref in refs for each in store.scores.given_by(run.id, ref)]
    names = {score.name for _, score in given}
    for trial, score in (
        *given,
        *(each for each in store.scores.given_by(run.id, PERSON) if each[1].name in names),
    ):
        reason = score.reason if score.state == "unscored" else ""
        found[score.name, contenders[trial]].append(
            Score(name="", state=score.state, value=score.value, reason=reason)
        )
    return [
        _summary(contender.label, measure, found[name, contender.label])
        for name, measure in store.scores.measures(run.id).items()
        for contender in run.contenders
        if (name, contender.label) in found
    ]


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


def _unseen_state(store: Store, run: Run, scoring: Scoring, trials: list[int]) -> list[str]:
    """Warns of scorers that read variables of the trials' processes, and did not run there as they are now."""
    files = {(folder_of(run) / name).resolve() for each in run.contenders for name in each.files}
    reading = (
        {ref: shared_variable(scorer, files) for ref, scorer in scoring.scorers.items()} if files else {}
    )
    warnings = []
    for ref in filter(reading.get, reading):
        key = getattr(scoring.scorers[ref], "key", None)
        kept = (store.trials.get(id, events=False).evidence.get(SCORED_INSIDE) for id in trials)
        if not any(isinstance(each, dict) and key in each for each in kept):
            warnings.append(
                f"Warning: the scorer {shown(ref)} reads {reading[ref]}, and what the trials did to that is "
                "gone. If they changed it, these scores are wrong: start a new run with this --scorer."
            )
    return warnings
