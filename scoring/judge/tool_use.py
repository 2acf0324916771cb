"""The judged scores of what an agent did with its tools: `tool_use_quality` and `grounding`."""

from pydantic import Field

from bakeoff.core.case import Case
from bakeoff.core.judge import NO_JUDGE, Form, Judge, JudgedScorer, Verdict, require
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import one_line, plural
from bakeoff.core.transcript import tool_uses
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.rating import Faulted
from bakeoff.scoring.judge.steps import (
    NO_CALLS,
    NO_STEPS,
    steps_of,
    task_of,
    tools_offered,
    written,
    written_use,
)

_QUALITY = """Rate the agent's tool calls. A good call is well formed: the tool exists, and its arguments have the \
right form and come from the task or from earlier results. A good call is also needed: the task could not have been \
done as well without it. Whether the final answer is right does not matter here.

5: every call is well formed and needed. 4: most are. 3: about half. 2: few. 1: none."""

_GROUNDING = """List the claims of fact in the agent's answer, each once and in a few words. Leave out opinions, \
questions, courtesies, and what only repeats the task. A claim is supported if the tool results state it, or if it \
follows from them directly. What you know yourself does not count: a true claim that they do not show is unsupported."""


class ToolUseQuality(JudgedScorer):
    measures = (Measure(name="tool_use_quality", summary="The tool calls were well formed and needed."),)

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        steps = steps_of(trial.events)
        if not any(step.uses for step in steps):
            return [Score.not_applicable("tool_use_quality", NO_CALLS)]
        material = {
            "task": task_of(case, trial),
            "tools": tools_offered(trial.events),
            "steps": written(steps),
        }
        verdict = await judge.ask(
            _QUALITY, {title: part for title, part in material.items() if part}, Faulted
        )
        return [verdict.as_score("tool_use_quality", steps)]


class _Claim(Form):
    claim: str
    supported: bool


class _Claims(Verdict):
    claims: list[_Claim] = Field(description="Empty if the answer makes none.")


class Grounding(JudgedScorer):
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
        verdict = await judge.ask(_GROUNDING, material, _Claims)
        if not verdict.claims:
            return [Score.not_applicable("grounding", "The answer makes no claim of fact.")]
        claims = dict.fromkeys(each.claim for each in verdict.claims)
        doubted = (each.claim for each in verdict.claims if not (each.supported and results))
        unsupported = list(dict.fromkeys(doubted))
        lines = [f"Tool results support {len(claims) - len(unsupported)} of {plural(len(claims), 'claim')}."]
        return [
            Score(
                name="grounding",
                value=1 - len(unsupported) / len(claims),
                reason="\n".join(
                    [*lines, *(f"Unsupported: {one_line(claim, 240)}" for claim in unsupported)]
                ),
                events=tuple(event.seq for event in trial.events if event.kind == "answered" and event.final)[
                    -1:
                ],
                details={"unsupported": [*unsupported]},
            )
        ]
