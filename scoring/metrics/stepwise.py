"""The metrics that are judged one tool call or a few steps at a time, and then averaged."""

import functools
from collections.abc import Sequence
from statistics import fmean
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, JsonValue, create_model

from bakeoff.core.case import Case
from bakeoff.core.judge import NO_JUDGE, Form, Judge, JudgedScorer, NoVerdict, Verdict, ask_all
from bakeoff.core.score import Measure, Score
from bakeoff.core.text import one_line, plural
from bakeoff.core.transcript import ToolUse
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.rating import TraceRating, share
from bakeoff.scoring.judge.steps import (
    NO_CALLS,
    NO_STEPS,
    Step,
    cited,
    steps_of,
    task_of,
    tools_offered,
    written,
    written_call,
    written_result,
)

_NAMED = 5


class _Part(NamedTuple):
    """The result for one call, step or window of steps."""

    place: str
    """Where it is, in words, such as `step 4`."""
    events: tuple[int, ...]
    value: float | None
    """None if it got no verdict."""
    remark: str = ""


def _mean_of(name: str, noun: str, parts: Sequence[_Part]) -> Score:
    """The mean of the parts that got a verdict. Unscored if most did not."""
    known = [(part.value, part) for part in parts if part.value is not None]
    missing = [part for part in parts if part.value is None]
    details: dict[str, JsonValue] = {
        "parts": [{"place": part.place, "value": part.value, "remark": part.remark} for part in parts]
    }
    if len(missing) > len(known):
        reason = f"{len(missing)} of {plural(len(parts), noun)} got no verdict. {missing[0].remark}"
        return Score(name=name, state="unscored", reason=reason, details=details)
    weak = [part for value, part in sorted(known, key=lambda pair: pair[0]) if value < 1]
    lines = [f"The mean of {plural(len(known), noun)}" + (f"; {len(weak)} fell short." if weak else ".")]
    if missing:
        verb = "is" if len(missing) == 1 else "are"
        lines.append(f"{len(missing)} more got no verdict, and {verb} left out.")
    lines += [
        f"{part.place.capitalize()}: {one_line(part.remark, 240)}" for part in weak[:_NAMED] if part.remark
    ]
    return Score(
        name=name,
        value=fmean(value for value, _ in known),
        reason="\n".join(lines),
        events=tuple(dict.fromkeys(seq for part in weak for seq in part.events)),
        details=details,
    )


_EARLIER_STEPS = 3
_CHOICE_SCORES = {"optimal": 1.0, "good": 0.75, "suboptimal": 0.5, "poor": 0.25, "invented": 0.0}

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
    """A scorer of single tool calls, which looks at one call in every `sample_rate`."""

    def __init__(self, sample_rate: int = 1) -> None:
        if type(sample_rate) is not int or sample_rate < 1:
            raise ValueError("sample_rate must be a whole number from 1 up.")
        self._rate = sample_rate

    def settings(self) -> dict[str, JsonValue]:
        return {"sample_rate": self._rate}

    def _sample(self, steps: Sequence[Step]) -> list[tuple[Step, ToolUse]]:
        calls = [(step, use) for step in steps for use in step.uses]
        return sorted(calls, key=lambda call: call[1].called.seq)[:: self._rate]

    def _mean(self, parts: Sequence[_Part]) -> list[Score]:
        score = _mean_of(self.measures[0].name, "call", parts)
        sampled = f"\nOne call in {self._rate} was sampled." * (self._rate > 1)
        return [score.model_copy(update={"reason": score.reason + sampled})]


class _Choice(Verdict):
    choice: Annotated[
        Literal["optimal", "good", "suboptimal", "poor", "invented"],
        BeforeValidator(lambda given: str(given).strip().lower().replace("-", "")),
    ]


class ToolSelection(_Sampled):
    version = "2"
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
                "earlier steps": written(steps[max(0, step.number - 1 - _EARLIER_STEPS) : step.number - 1]),
                "agent's reasoning": step.text,
                "calls just before it": [written_call(each) for each in step.uses[: step.uses.index(use)]],
                "call": written_call(use),
            }
            given = {title: part for title, part in material.items() if part}
            return await judge.ask(_SELECTION, given, _Choice)

        parts = []
        for (step, use), verdict in zip(calls, await ask_all(ask(*call) for call in calls), strict=True):
            place, events = f"step {step.number}", (use.called.seq,)
            if isinstance(verdict, NoVerdict):
                parts.append(_Part(place, events, None, str(verdict)))
            else:
                remark = f"{use.called.call.name} was {verdict.choice}. {verdict.reasoning}"
                parts.append(_Part(place, events, _CHOICE_SCORES[verdict.choice], remark))
        return self._mean(parts)


class _Ran(Verdict):
    ran: bool


class ToolExecution(_Sampled):
    measures = (Measure(name="tool_execution", summary="M3.2: calls that technically ran."),)

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        sampled = self._sample(steps_of(trial.events))
        calls = [(step, use, use.returned) for step, use in sampled if use.returned]
        if not calls:
            reason = "No call's result is recorded." if sampled else NO_CALLS
            return [Score.not_applicable("tool_execution", reason)]

        async def ran(use: ToolUse, known_to_fail: bool | None) -> _Ran:
            result = written_result(use)
            if known_to_fail is not None:
                return _Ran(ran=not known_to_fail, reasoning=result[:240] if known_to_fail else "")
            return await judge.ask(_EXECUTION, {"call": written_call(use), "result": result}, _Ran)

        verdicts = await ask_all(ran(use, returned.failed) for _, use, returned in calls)
        parts = []
        for (step, use, _), verdict in zip(calls, verdicts, strict=True):
            place, events = f"step {step.number}", (use.called.seq,)
            if not isinstance(verdict, NoVerdict):
                failure = "" if verdict.ran else f"{use.called.call.name} failed. "
                parts.append(_Part(place, events, float(verdict.ran), failure + verdict.reasoning))
            elif judge.name is None:
                raise verdict  # unclear calls are the likely failures: leaving them out would inflate the score
            else:
                parts.append(_Part(place, events, None, str(verdict)))
        return self._mean(parts)


_BATCH = 6
_WINDOW, _STRIDE = 8, 4

_REASONING = """Assess the reasoning in each step that the schema names. The other steps are only background, \
and still earlier ones are not shown. Where a step states no thought, assess the choice that its call shows: \
saying nothing is no flaw. For each, answer three questions.
follows: does what it concludes or does follow from what it knew?
grounded: is it true to the task and to the results so far? Say no only for what is contradicted or plainly invented.
needed: does it bring the task forward, instead of going over old ground?"""

_CONTEXT = """You see a few consecutive steps of a longer piece of work. Rate how well the agent uses what these \
steps have told it. Look for three faults: it contradicts what it said or saw before; it ignores a result, \
such as an error; it reports something that the results do not show. Facts may come from earlier steps that you \
cannot see, so do not call them invented for that alone.

5: none of these. 4: one that did no harm. 3: one that misled the work. 2: several. 1: it works as if it had \
seen none of the results."""


class _Thought(Form):
    flaw: str | None = Field(default=None, description="In a few words; null if there is none.")
    follows: bool
    grounded: bool
    needed: bool


@functools.lru_cache(maxsize=256)
def _batch_form(numbers: tuple[int, ...]) -> type[Verdict]:
    """A verdict with a field for each step, so that a server that enforces the schema lets none be skipped."""
    fields: dict[str, Any] = {f"step_{number}": (_Thought, ...) for number in numbers}
    return create_model("Batch", __base__=Verdict, **fields)


class ReasoningQuality(JudgedScorer):
    version = "2"
    measures = (
        Measure(name="reasoning_quality", summary="M2.4: reasoning follows, is grounded and is needed."),
    )

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        name, steps = self.measures[0].name, steps_of(trial.events)
        runs = (steps[start : start + _BATCH] for start in range(0, len(steps), _BATCH))
        batches = [run for run in runs if _reasoned(run)]
        if not batches:
            return [Score.not_applicable(name, "The trial records no reasoning." if steps else NO_STEPS)]
        verdicts = await ask_all(self._ask(judge, task_of(case, trial), steps, batch) for batch in batches)
        parts = [
            _reasoning_part(step, verdict)
            for batch, verdict in zip(batches, verdicts, strict=True)
            for step in _reasoned(batch)
        ]
        return [_mean_of(name, "step", parts)]

    async def _ask(self, judge: Judge, task: str, steps: Sequence[Step], batch: Sequence[Step]) -> Verdict:
        material: dict[str, str | list[str]] = {"task": task}
        if earlier := steps[: batch[0].number - 1][-_EARLIER_STEPS:]:
            material["earlier steps"] = written(earlier)
        # Each under a title of its own, so that condensing may shorten a step but never drops one.
        material |= {f"step {step.number}": step.written() for step in batch}
        form = _batch_form(tuple(step.number for step in _reasoned(batch)))
        return await judge.ask(_REASONING, material, form)


def _reasoned(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if (step.text or step.uses) and step.recipient is None]


def _reasoning_part(step: Step, verdict: Verdict | NoVerdict) -> _Part:
    place = f"step {step.number}"
    if isinstance(verdict, NoVerdict):
        return _Part(place, (step.seq,), None, str(verdict))
    thought: _Thought = getattr(verdict, f"step_{step.number}")
    checks = {
        "does not follow": thought.follows,
        "not grounded": thought.grounded,
        "not needed": thought.needed,
    }
    faults = ", ".join(fault for fault, passed in checks.items() if not passed)
    remark = f"{faults}. {thought.flaw or ''}".strip() if faults else ""
    return _Part(place, (step.seq,), sum(checks.values()) / len(checks), remark)


class ContextUtilization(JudgedScorer):
    version = "2"
    measures = (
        Measure(
            name="context_utilization", summary="M4.1: no contradictions, ignored evidence or invention."
        ),
    )

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        name, steps = self.measures[0].name, steps_of(trial.events)
        if len(steps) < 2:
            reason = "There is no earlier step to make use of." if steps else NO_STEPS
            return [Score.not_applicable(name, reason)]
        # The last window is the first to reach the end, so it may be short.
        windows = [
            steps[start : start + _WINDOW] for start in range(0, max(len(steps) - _STRIDE, 1), _STRIDE)
        ]
        verdicts = await ask_all(
            judge.ask(_CONTEXT, {"task": task_of(case, trial), "steps": written(window)}, TraceRating)
            for window in windows
        )
        parts = []
        for window, verdict in zip(windows, verdicts, strict=True):
            place, start = f"steps {window[0].number} to {window[-1].number}", (window[0].seq,)
            if isinstance(verdict, NoVerdict):
                parts.append(_Part(place, start, None, str(verdict)))
            else:
                events = cited(window, verdict.steps) or start
                parts.append(_Part(place, events, share(verdict.rating), verdict.reasoning))
        return [_mean_of(name, "window", parts)]
