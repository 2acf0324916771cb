"""The `response_match` scorer, for references that only a reader can compare with other wording."""

from statistics import fmean

from bakeoff.core.case import Case
from bakeoff.core.judge import NO_JUDGE, Judge, JudgedScorer, NoVerdict, ask_all, require
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.rating import Rated, share
from bakeoff.scoring.turns import PlayedTurn, played_turns

_NAME = "response_match"
_INSTRUCTIONS = """Rate whether the agent's answer says what the reference answer says. Take the reference to be \
right. Wording, order and length do not matter, and nor does further detail unless it conflicts with the reference. \
Numbers, names and dates must agree. An answer that offers several possibilities has not given the right one.

5: it says all that the reference says. 4: it lacks a minor point. 3: it has about half. 2: it has only a minor \
point. 1: it misses or contradicts the main point."""


class ResponseMatch(JudgedScorer):
    measures = (Measure(name=_NAME, summary="The answer says what the reference says."),)

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        turns = {
            number: each for number, each in enumerate(played_turns(case, trial), 1) if each.turn.expected
        }
        if not turns:
            return [Score.not_applicable(_NAME, "The case has no reference answer.")]
        require(judge)
        verdicts = []
        for verdict in await ask_all(_rated(judge, played, trial) for played in turns.values()):
            if isinstance(verdict, NoVerdict):
                raise verdict
            verdicts.append(verdict)
        reasons = [
            f"Turn {number}: " * bool(case.followups) + verdict.reasoning
            for number, verdict in zip(turns, verdicts, strict=True)
        ]
        answers = (event for played in turns.values() for event in played.events)
        return [
            Score(
                name=_NAME,
                value=fmean(share(verdict.rating) for verdict in verdicts),
                reason="\n".join(reasons),
                events=tuple(event.seq for event in answers if event.kind == "answered" and event.final),
            )
        ]


async def _rated(judge: Judge, played: PlayedTurn, trial: Trial) -> Rated:
    expected = played.turn.expected or ""
    if played.answer is None:
        if trial.status == "ok":
            raise NoVerdict("The trial records no answer to compare.")
        return Rated(reasoning=f"No answer: the trial ended as {trial.status}.", rating=1)
    if played.answer.split() == expected.split():
        return Rated(reasoning="The answer is the reference, word for word.", rating=5)
    material = {"question": played.turn.prompt, "reference answer": expected, "agent's answer": played.answer}
    return await judge.ask(_INSTRUCTIONS, material, Rated)
