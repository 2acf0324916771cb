"""Judged scorers: `response_match`, `tool_use_quality`, `grounding`, and the criteria of an experiment file."""

from statistics import fmean

from pydantic import Field, JsonValue

from bakeoff.core.case import Case
from bakeoff.core.events import USER
from bakeoff.core.experiment import Criterion
from bakeoff.core.judge import NO_JUDGE, Form, Judge, JudgedScorer, NoVerdict, Verdict, ask_all, require
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import one_line, plural
from bakeoff.core.transcript import tool_uses
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.rating import Rated, TraceRating, share
from bakeoff.scoring.judge.steps import (
    NO_CALLS,
    NO_STEPS,
    steps_of,
    task_of,
    tools_offered,
    trace_of,
    written,
    written_use,
)
from bakeoff.scoring.turns import PlayedTurn, final_answers, played_turns

_MATCH_NAME = "response_match"
_MATCH = """Rate whether the agent's answer says what the reference answer says. Take the reference to be \
right. Wording, order and length do not matter, and nor does further detail unless it conflicts with the reference. \
Numbers, names and dates must agree. An answer that offers several possibilities has not given the right one.

5: it says all that the reference says. 4: it lacks a minor point. 3: it has about half. 2: it has only a minor \
point. 1: it misses or contradicts the main point."""


class ResponseMatch(JudgedScorer):
    measures = (Measure(name=_MATCH_NAME, summary="The answer says what the reference says."),)

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        turns = {
            number: each for number, each in enumerate(played_turns(case, trial), 1) if each.turn.expected
        }
        if not turns:
            return [Score.not_applicable(_MATCH_NAME, "The case has no reference answer.")]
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
        value = fmean(share(verdict.rating) for verdict in verdicts)
        events = final_answers(event for played in turns.values() for event in played.events)
        return [Score(name=_MATCH_NAME, value=value, reason="\n".join(reasons), events=events)]


async def _rated(judge: Judge, played: PlayedTurn, trial: Trial) -> Rated:
    expected = played.turn.expected or ""
    if played.answer is None:
        if trial.status == "ok":
            raise NoVerdict("The trial records no answer to compare.")
        return Rated(reasoning=f"No answer: the trial ended as {trial.status}.", rating=1)
    if played.answer.split() == expected.split():
        return Rated(reasoning="The answer is the reference, word for word.", rating=5)
    material = {"question": played.turn.prompt, "reference answer": expected, "agent's answer": played.answer}
    return await judge.ask(_MATCH, material, Rated)


_QUALITY = """Rate the agent's tool calls. A good call is well formed: the tool exists, and its arguments have the \
right form and come from the task or from earlier results. A good call is also needed: the task could not have been \
done as well without it. Whether the final answer is right does not matter here.

5: every call is well formed and needed. 4: most are. 3: about half. 2: few. 1: none."""

_GROUNDING = """List the claims of fact in the agent's answer, each once and in a few words. Leave out opinions, \
questions, courtesies, and what only repeats the task or the user. A claim is supported if the tool results \
state it, or if it follows from them directly. What you know yourself does not count: a true claim that they do \
not show is unsupported."""


class ToolUseQuality(JudgedScorer):
    version = "2"
    measures = (Measure(name="tool_use_quality", summary="The tool calls were well formed and needed."),)

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        steps = steps_of(trial.events)
        if not any(step.uses for step in steps):
            return [Score.not_applicable("tool_use_quality", NO_CALLS)]
        parts = {"task": task_of(case, trial), "tools": tools_offered(trial.events), "steps": written(steps)}
        material = {title: part for title, part in parts.items() if part}
        verdict = await judge.ask(_QUALITY, material, TraceRating)
        return [verdict.as_score("tool_use_quality", steps)]


class _Claim(Form):
    claim: str
    supported: bool


class _Claims(Verdict):
    claims: list[_Claim] = Field(description="Empty if the answer makes none.")


class Grounding(JudgedScorer):
    version = "2"
    measures = (
        Measure(name="grounding", summary="The share of the answer's claims that tool results support."),
    )

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        if not steps_of(trial.events):
            return [Score.not_applicable("grounding", NO_STEPS)]
        require(judge)
        if trial.status != "ok":
            return [Score(name="grounding", value=0, reason=f"No answer: the trial ended as {trial.status}.")]
        if not trial.answer:
            return [Score.not_applicable("grounding", "The trial records no answer.")]
        results = [written_use(use) for use in tool_uses(trial.events) if use.returned]
        material = {"task": task_of(case, trial), "tool results": results or "(none)", "answer": trial.answer}
        # An imported conversation has turns that its task does not list.
        said = (step.text for step in steps_of(trial.events) if step.actor == USER)
        if later := [text for text in said if text not in material["task"]]:
            material["user's later messages"] = later
        verdict = await judge.ask(_GROUNDING, material, _Claims)
        if not verdict.claims:
            return [Score.not_applicable("grounding", "The answer makes no claim of fact.")]
        claims = dict.fromkeys(each.claim for each in verdict.claims)
        not_supported = (each.claim for each in verdict.claims if not (each.supported and results))
        unsupported = list(dict.fromkeys(not_supported))
        lines = [f"Tool results support {len(claims) - len(unsupported)} of {plural(len(claims), 'claim')}."]
        lines += [f"Unsupported: {one_line(claim, 240)}" for claim in unsupported]
        return [
            Score(
                name="grounding",
                value=1 - len(unsupported) / len(claims),
                reason="\n".join(lines),
                events=final_answers(trial.events)[-1:],
                details={"unsupported": [*unsupported]},
            )
        ]


_CRITERIA = """Rate how well the agent's work meets these criteria, and nothing else:

{criteria}

5: fully. 4: with small lapses. 3: about half. 2: barely. 1: not at all."""


class CriterionScorer(JudgedScorer):
    def __init__(self, name: str, criterion: Criterion) -> None:
        self._name, self._criterion = name, criterion
        self.version = "2" if "steps" in criterion.sees else "1"
        self.measures = (Measure(name=name, summary=one_line(criterion.text, 120)),)

    def settings(self) -> dict[str, JsonValue]:
        return self._criterion.model_dump(mode="json")

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        require(judge)
        sees = self._criterion.sees
        material: dict[str, str | list[str]] = {"task": task_of(case, trial)}
        if "reference" in sees:
            if case.turns[-1].expected is None:
                return [Score.not_applicable(self._name, "The case has no reference answer.")]
            material["reference answer"] = case.turns[-1].expected
        if "steps" in sees:
            if not (trace := trace_of(trial)):
                return [Score.not_applicable(self._name, NO_STEPS)]
            material["steps"] = trace
        elif trial.status != "ok":
            return [Score(name=self._name, value=0, reason=f"No answer: the trial ended as {trial.status}.")]
        elif trial.answer is None:
            return [Score.unscored(self._name, "The trial records no answer.")]
        if "answer" in sees:
            material["answer"] = trial.answer if trial.status == "ok" and trial.answer else "(none)"
        verdict = await judge.ask(_CRITERIA.format(criteria=self._criterion.text.strip()), material, Rated)
        return [Score(name=self._name, value=share(verdict.rating), reason=verdict.reasoning)]
