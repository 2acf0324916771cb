"""The `diagnosis` scorer: why a trial was wrong, and what a team's revisions did to it."""

from bakeoff.core.case import Case
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.trial import Trial
from bakeoff.scoring.answer import checked_turns, deciding
from bakeoff.scoring.answers.check import why_uncheckable
from bakeoff.scoring.causes import WrongTurn, cause_of
from bakeoff.scoring.revisions import revisions


class DiagnosisScorer(Scorer):
    measures = (
        Measure(name="cause", unit="category", better=None, summary="Why a wrong trial went wrong."),
        Measure(name="revisions", unit="category", better=None, summary="Who fixed or broke a draft."),
    )

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        return [await _cause(case, trial), await revisions(case, trial)]


async def _cause(case: Case, trial: Trial) -> Score:
    checked = await checked_turns(case, trial)
    if not checked:
        return Score.not_applicable("cause", why_uncheckable(case) or "")
    played, result = deciding(checked)
    if result.right is not False:
        return Score.not_applicable(
            "cause", "The answer is right." if result.right else "The answer is unscored."
        )
    cause = cause_of(WrongTurn(case, trial, played, result))
    return Score(name="cause", label=cause.label, reason=cause.reason, events=cause.events)
