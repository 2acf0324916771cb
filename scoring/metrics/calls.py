"""The metrics of single tool calls, which `--sample-rate` thins out."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, JsonValue

from bakeoff.core.case import Case
from bakeoff.core.judge import NO_JUDGE, Judge, JudgedScorer, NoVerdict, Verdict, ask_all
from bakeoff.core.score import Measure, Score
from bakeoff.core.transcript import ToolUse
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.steps import (
    NO_CALLS,
    Step,
    steps_of,
    task_of,
    tools_offered,
    written,
    written_call,
    written_result,
)
from bakeoff.scoring.metrics.parts import Part, failed, mean_of

LEAD_IN = 3
CHOICES = {"optimal": 1.0, "good": 0.75, "suboptimal": 0.5, "poor": 0.25, "invented": 0.0}

_SELECTION = """Assess the choice of tool and arguments in one call, by what the agent knew when it made it. Its \
result is not shown, and nor are steps before the last few.

optimal: the best way to do what was needed next. good: sensible, though something else was a little better. \
suboptimal: it may work, but at clearly more effort. poor: it cannot help. invented: the tool or its arguments do not \
exist. If no tools are listed, say invented only where the steps show it."""

_EXECUTION = """Decide whether this tool call ran, in the technical sense. It ran if the tool did what it was asked, \
even where the news was bad: a test that fails, a search that finds nothing, a script that shows the bug it was \
written to show. It did not run if the call itself was at fault or broke down: bad syntax, wrong arguments, an \
unknown command, a refused permission, a time-out, a crash of the tool."""


class _Sampled(JudgedScorer):
    def __init__(self, sample_rate: int = 1) -> None:
        if type(sample_rate) is not int or sample_rate < 1:
            raise ValueError("sample_rate must be a whole number from 1 up.")
        self._rate = sample_rate

    def settings(self) -> dict[str, JsonValue]:
        return {"sample_rate": self._rate}

    def _sample(self, steps: Sequence[Step]) -> list[tuple[Step, ToolUse]]:
        calls = [(step, use) for step in steps for use in step.uses]
        return sorted(calls, key=lambda call: call[1].called.seq)[:: self._rate]

    def _mean(self, parts: Sequence[Part]) -> list[Score]:
        score = mean_of(self.measures[0].name, "call", parts)
        sampled = f"\nOne call in {self._rate} was sampled." * (self._rate > 1)
        return [score.model_copy(update={"reason": score.reason + sampled})]


class _Choice(Verdict):
    choice: Annotated[
        Literal["optimal", "good", "suboptimal", "poor", "invented"],
        BeforeValidator(lambda given: str(given).strip().lower().replace("-", "")),
    ]


class ToolSelection(_Sampled):
    measures = (
        Measure(name="tool_selection", summary="M3.1: the right tool, from 1 (optimal) to 0 (invented)."),
    )

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        steps = steps_of(trial.events)
        if not (calls := self._sample(steps)):
            return [Score.not_applicable("tool_selection", NO_CALLS)]
        tools = {actor: tools_offered(trial.events, actor) for actor in {step.actor for step, _ in calls}}

        async def ask(step: Step, use: ToolUse) -> _Choice:
            material: dict[str, str | list[str]] = {
                "task": task_of(case, trial),
                "tools": tools[step.actor],
                "earlier steps": written(steps[max(0, step.number - 1 - LEAD_IN) : step.number - 1]),
                "agent's reasoning": step.text,
                "calls just before it": [written_call(each) for each in step.uses[: step.uses.index(use)]],
                "call": written_call(use),
            }
            return await judge.ask(
                _SELECTION, {title: part for title, part in material.items() if part}, _Choice
            )

        parts = []
        for (step, use), verdict in zip(calls, await ask_all(ask(*call) for call in calls), strict=True):
            place, events = f"step {step.number}", (use.called.seq,)
            if isinstance(verdict, NoVerdict):
                parts.append(failed(place, events, verdict))
            else:
                remark = f"{use.called.call.name} was {verdict.choice}. {verdict.reasoning}"
                parts.append(Part(place, events, CHOICES[verdict.choice], remark))
        return self._mean(parts)


class _Ran(Verdict):
    ran: bool


class ToolExecution(_Sampled):
    measures = (Measure(name="tool_execution", summary="M3.2: calls that technically ran."),)

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        sampled = self._sample(steps_of(trial.events))
        calls = [(step, use, use.returned) for step, use in sampled if use.returned]
        if not calls:
            return [
                Score.not_applicable(
                    "tool_execution", "No call's result is recorded." if sampled else NO_CALLS
                )
            ]

        async def ran(use: ToolUse, known_to_fail: bool | None) -> _Ran:
            if known_to_fail is not None:
                return _Ran(
                    ran=not known_to_fail, reasoning=written_result(use)[:240] if known_to_fail else ""
                )
            return await judge.ask(
                _EXECUTION, {"call": written_call(use), "result": written_result(use)}, _Ran
            )

        verdicts = await ask_all(ran(use, returned.failed) for _, use, returned in calls)
        parts = []
        for (step, use, _), verdict in zip(calls, verdicts, strict=True):
            place, events = f"step {step.number}", (use.called.seq,)
            if not isinstance(verdict, NoVerdict):
                remark = (
                    verdict.reasoning
                    if verdict.ran
                    else f"{use.called.call.name} failed. {verdict.reasoning}"
                )
                parts.append(Part(place, events, float(verdict.ran), remark))
            elif judge.name is None:
                raise verdict  # the doubtful calls are the likely failures, so the others alone would flatter
            else:
                parts.append(failed(place, events, verdict))
        return self._mean(parts)
