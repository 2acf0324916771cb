"""The two scorers of `correct`: `answer` checks the reply, and `outcome` reads a benchmark's own result."""

import asyncio
from abc import abstractmethod

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.judge import NO_JUDGE, Judge, JudgedScorer
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.text import one_line
from bakeoff.core.trial import Trial
from bakeoff.scoring.answers.check import Check, check, why_uncheckable
from bakeoff.scoring.answers.judged import judged
from bakeoff.scoring.checks import with_checks
from bakeoff.scoring.turns import PlayedTurn, final_answers, played_turns


class AnswerScorer(Scorer):
    version = "2"
    measures = (
        Measure(name="correct", summary="The answer is the reference and passes the case's checks."),
        Measure(name="answer_clarity", summary="1 if marked as asked, 0.5 if found by a fallback, else 0."),
    )

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        checked = await checked_turns(case, trial)
        if judge.name is not None:
            results = await asyncio.gather(*(judged(result, played, judge) for played, result in checked))
            checked = [(played, result) for (played, _), result in zip(checked, results, strict=True)]
        if checked:
            correct, clarity = _correct(checked, case), _clarity(checked, case, trial)
        else:
            reason = why_uncheckable(case) or ""
            correct, clarity = (Score.not_applicable(measure.name, reason) for measure in self.measures)
        return [recorded_outcome(trial) or await with_checks(correct, case, trial, judge), clarity]


class JudgedAnswerScorer(AnswerScorer, JudgedScorer):
    """The same scores, with a judge for rubrics and for the answers that the rules leave unscored."""

    unjudged = ("answer_clarity",)


class FollowsCorrect(Scorer):
    """A scorer whose scores must agree with `correct`, also where the judge decided it."""

    @abstractmethod
    async def score(self, case: Case, trial: Trial, judged: Score | None = None) -> list[Score]:
        """`judged` is the trial's `correct`, if that was given with a judge at hand."""


async def checked_turns(case: Case, trial: Trial) -> list[tuple[PlayedTurn, Check]]:
    """Each turn whose reference can be checked, with the result of checking its answer."""
    checked = []
    for played in played_turns(case, trial):
        if why_uncheckable(played.turn):
            continue
        wanted = f"expected {one_line(played.turn.expected or '')}"
        if played.answer is not None:
            result = await check(played.answer, played.turn, case)
        elif trial.status == "ok":
            result = Check(None, f"The trial records no answer to compare; {wanted}.")
        else:
            result = Check(False, f"No answer: the trial ended as {trial.status}; {wanted}.")
        checked.append((played, result))
    return checked


def deciding(checked: list[tuple[PlayedTurn, Check]]) -> tuple[PlayedTurn, Check]:
    """The turn that decides the score: the first wrong one, else the first undecided one, else the last."""
    failing = (pair for right in (False, None) for pair in checked if pair[1].right is right)
    return next(failing, checked[-1])


def _correct(checked: list[tuple[PlayedTurn, Check]], case: Case) -> Score:
    played, result = deciding(checked)
    forms = [each.canonical for _, each in checked if each.canonical is not None]
    details: dict[str, JsonValue] = {
        "extracted": result.extracted.text[:500] if result.extracted else None,
        "rule": result.extracted.rule if result.extracted else None,
        "expected": played.turn.expected,
        "canonical": " | ".join(forms) if len(forms) == len(checked) else None,
    }
    number = next(number for number, turn in enumerate(case.turns, 1) if turn is played.turn)
    return Score(
        name="correct",
        state="unscored" if result.right is None else "scored",
        value=None if result.right is None else float(result.right),
        reason=f"Turn {number} of {len(case.turns)}: {result.reason}" if case.followups else result.reason,
        events=final_answers(played.events),
        details=details,
    )


def _clarity(checked: list[tuple[PlayedTurn, Check]], case: Case, trial: Trial) -> Score:
    if trial.status == "ok":
        checked = [pair for pair in checked if pair[0].answer is not None]
    if not checked:
        return Score.unscored("answer_clarity", "The trial records no answer.")
    marks = [_marked(result, case.text(played.turn)) for played, result in checked]
    mean = sum(value for value, _ in marks) / len(marks)
    return Score(name="answer_clarity", value=mean, reason=min(marks)[1])


def _marked(result: Check, task: str) -> tuple[float, str]:
    found = result.extracted
    if found is None or (result.right is False and result.canonical is None):
        return 0.0, "No single answer was given."
    signs = {"answer line": "ANSWER:", "boxed": "\\boxed", "####": "####"}
    asked = [rule for rule, sign in signs.items() if sign in task]
    if found.rule in (asked or ["answer line"]):
        return 1.0, f"Marked as asked ({found.rule})."
    return 0.5, f"Found by a fallback ({found.rule})."


class OutcomeScorer(Scorer):
    measures = (Measure(name="correct", summary="The task was solved, according to its recorded outcome."),)

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        reason = "No outcome is known. Import the log again with --outcomes."
        return [recorded_outcome(trial) or Score.not_applicable("correct", reason)]


def recorded_outcome(trial: Trial) -> Score | None:
    """`correct`, from an imported outcome. Status is ignored: an agent that hit a limit may have left a good patch."""
    outcome, source = trial.evidence.get("outcome"), trial.evidence.get("outcome_source")
    if not isinstance(outcome, bool):
        return None
    reason = ("Solved" if outcome else "Not solved") + (f", according to {source}." if source else ".")
    return Score(name="correct", value=float(outcome), reason=reason)
