"""The `outcome` scorer: what a benchmark's own checker found, as the trial's evidence records it."""

from bakeoff.core.case import Case
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.trial import Trial


class OutcomeScorer(Scorer):
    measures = (
        Measure(name="correct", summary="The task was solved, by the outcome that the trial records."),
    )

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        reason = "No outcome is known. Import the log again with --outcomes."
        return [recorded_outcome(trial) or Score.not_applicable("correct", reason)]


def recorded_outcome(trial: Trial) -> Score | None:
    """It holds whatever the status: an agent that ran out of budget may have left a working patch."""
    outcome, source = trial.evidence.get("outcome"), trial.evidence.get("outcome_source")
    if not isinstance(outcome, bool):
        return None
    reason = ("Solved" if outcome else "Not solved") + (f", according to {source}." if source else ".")
    return Score(name="correct", value=float(outcome), reason=reason)
