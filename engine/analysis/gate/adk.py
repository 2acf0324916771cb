"""ADK's criteria, with ADK's meaning: each case must reach the threshold, on average over turns and repeats."""

from functools import partial
from statistics import fmean

import numpy as np

from bakeoff.core.case import Case, ReferenceCall
from bakeoff.core.events import ToolCalled
from bakeoff.core.score import Measure
from bakeoff.core.text import plural
from bakeoff.core.trial import Trial
from bakeoff.engine.analysis.comparison.contender_results import ContenderResults, known
from bakeoff.engine.analysis.comparison.score_matrix import ScoreMatrix
from bakeoff.engine.analysis.gate.adk_config import RESPONSE, Criterion
from bakeoff.engine.analysis.gate.coverage import case_ids, coverage, missing_share, shortfall
from bakeoff.engine.analysis.gate.figures import exceeds, named_cases, written
from bakeoff.engine.analysis.gate.records import Check
from bakeoff.engine.store import Store
from bakeoff.scoring.alignment import align
from bakeoff.scoring.rouge import rouge_1
from bakeoff.scoring.trajectory import shows_calls
from bakeoff.scoring.turns import PlayedTurn, played_turns

_TOLERATED = {
    "exact": {"matched"},
    "inorder": {"matched", "extra"},
    "anyorder": {"matched", "extra", "out_of_order"},
}


def check_criterion(
    store: Store, matrix: ScoreMatrix, results: ContenderResults, asked: Criterion, allowed: float
) -> Check:
    cases = {case.id: case for case in store.runs.cases(results.run.id)}
    values = np.full(len(results.ids), np.nan)
    for at in np.flatnonzero(results.counted):
        trial = store.trials.get(int(results.ids[at]))
        values[at] = adk_score(asked, cases[trial.case], trial)
    covered = coverage(store, matrix._replace(measure=Measure(name=asked.name)), results, values)
    means = known(covered.means)
    check = partial(
        Check,
        kind="adk",
        name=f"{asked.name} at least {asked.threshold:.12g} in every case",
        contender=results.contender.label,
        score=asked.name,
        unit="share",
        limit=asked.threshold,
        n=len(means),
        missing=missing_share(covered.shares),
    )
    what, field = ("answer", "expected") if asked.name == RESPONSE else ("calls", "calls")
    turns = (turn for case in case_ids(matrix, results).values() for turn in cases[case].turns)
    if all(getattr(turn, field) is None for turn in turns):
        return check(outcome="undecided", reason=f"No case has a reference for the {what}.")
    unseen = "The agent does not report its tool calls." * bool(np.isnan(values[results.counted]).any())
    if lack := shortfall(covered.shares, allowed, covered.gaps, unseen):
        return check(outcome="undecided", reason=lack)
    below = {at: -mean for at, mean in enumerate(covered.means.tolist()) if exceeds(asked.threshold, mean)}
    reached = f"{len(means) - len(below):,} of {plural(len(means), 'case')} reached it"
    return check(
        outcome="fail" if below else "pass",
        value=float(means.min()),
        reason=f"{reached}; the lowest is {written(means.min(), asked.threshold)}. {covered.gaps}".strip(),
        cases=named_cases(store, matrix, results, below, [covered.means]),
    )


def adk_score(asked: Criterion, case: Case, trial: Trial) -> float:
    """NaN if it cannot be known."""
    if trial.status != "ok":
        return 0.0
    turns = played_turns(case, trial)
    if asked.name == RESPONSE:
        return fmean(rouge_1(played.answer or "", played.turn.expected or "") for played in turns)
    return fmean(_follows(asked, played) for played in turns) if shows_calls(trial) else np.nan


def _follows(asked: Criterion, played: PlayedTurn) -> bool:
    # To ADK, no reference means no calls, and a call without arguments matches only another such.
    wanted = [
        ReferenceCall(name=each.name, arguments=each.arguments or {}) for each in played.turn.calls or ()
    ]
    made = [event.call for event in played.events if isinstance(event, ToolCalled)]
    return {row.kind for row in align(wanted, made, asked.ignore_args)} <= _TOLERATED[asked.match_type]
