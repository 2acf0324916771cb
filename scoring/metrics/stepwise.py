"""The metrics that the judge gives a few steps at a time."""

import functools
from collections.abc import Sequence
from typing import Any

from pydantic import Field, create_model

from bakeoff.core.case import Case
from bakeoff.core.judge import NO_JUDGE, Form, Judge, JudgedScorer, NoVerdict, Verdict, ask_all
from bakeoff.core.score import Measure, Score
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.rating import Faulted, share
from bakeoff.scoring.judge.steps import NO_STEPS, Step, cited, steps_of, task_of, written
from bakeoff.scoring.metrics.parts import Part, failed, mean_of

BATCH, LEAD_IN = 6, 3
WINDOW, STRIDE = 8, 4

_REASONING = """Assess the reasoning in each step that the schema names. The other steps are only background, \
and still earlier ones are not shown. For each, answer three questions.
follows: does what it concludes follow from what it knew?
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
    """A field for each step, so that a server that holds replies to a schema lets none be skipped."""
    fields: dict[str, Any] = {f"step_{number}": (_Thought, ...) for number in numbers}
    return create_model("Batch", __base__=Verdict, **fields)


class ReasoningQuality(JudgedScorer):
    measures = (
        Measure(name="reasoning_quality", summary="M2.4: reasoning follows, is grounded and is needed."),
    )

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        name, steps = self.measures[0].name, steps_of(trial.events)
        runs = (steps[start : start + BATCH] for start in range(0, len(steps), BATCH))
        batches = [run for run in runs if _reasoned(run)]
        if not batches:
            return [Score.not_applicable(name, "The trial records no reasoning." if steps else NO_STEPS)]
        verdicts = await ask_all(self._ask(judge, task_of(case, trial), steps, batch) for batch in batches)
        parts = [
            _part(step, verdict)
            for batch, verdict in zip(batches, verdicts, strict=True)
            for step in _reasoned(batch)
        ]
        return [mean_of(name, "step", parts)]

    async def _ask(self, judge: Judge, task: str, steps: Sequence[Step], batch: Sequence[Step]) -> Verdict:
        material: dict[str, str | list[str]] = {"task": task}
        if earlier := steps[: batch[0].number - 1][-LEAD_IN:]:
            material["earlier steps"] = written(earlier)
        # Each under a title of its own, so that condensing may shorten a step but never drops one.
        material |= {f"step {step.number}": step.written() for step in batch}
        return await judge.ask(
            _REASONING, material, _batch_form(tuple(step.number for step in _reasoned(batch)))
        )


def _reasoned(steps: Sequence[Step]) -> list[Step]:
    return [step for step in steps if step.text and step.recipient is None]


def _part(step: Step, verdict: Verdict | NoVerdict) -> Part:
    place = f"step {step.number}"
    if isinstance(verdict, NoVerdict):
        return failed(place, (step.seq,), verdict)
    thought: _Thought = getattr(verdict, f"step_{step.number}")
    checks = {
        "does not follow": thought.follows,
        "not grounded": thought.grounded,
        "not needed": thought.needed,
    }
    faults = ", ".join(fault for fault, passed in checks.items() if not passed)
    remark = f"{faults}. {thought.flaw or ''}".strip() if faults else ""
    return Part(place, (step.seq,), sum(checks.values()) / len(checks), remark)


class ContextUtilization(JudgedScorer):
    measures = (
        Measure(
            name="context_utilization", summary="M4.1: no contradictions, ignored evidence or invention."
        ),
    )

    async def score(self, case: Case, trial: Trial, judge: Judge = NO_JUDGE) -> list[Score]:
        name, steps = self.measures[0].name, steps_of(trial.events)
        if len(steps) < 2:
            return [
                Score.not_applicable(name, "There is no earlier step to make use of." if steps else NO_STEPS)
            ]
        # The last window is the first to reach the end, so it may be short.
        windows = [steps[start : start + WINDOW] for start in range(0, max(len(steps) - STRIDE, 1), STRIDE)]
        verdicts = await ask_all(
            judge.ask(_CONTEXT, {"task": task_of(case, trial), "steps": written(window)}, Faulted)
            for window in windows
        )
        parts = []
        for window, verdict in zip(windows, verdicts, strict=True):
            place, start = f"steps {window[0].number} to {window[-1].number}", (window[0].seq,)
            if isinstance(verdict, NoVerdict):
                parts.append(failed(place, start, verdict))
            else:
                events = cited(window, verdict.steps) or start
                parts.append(Part(place, events, share(verdict.rating), verdict.reasoning))
        return [mean_of(name, "window", parts)]
