"""The `process` scorer: how much work a trial took, and how much of it was wasted."""

import math
import re

from bakeoff.core.answers.numbers import numbers_in
from bakeoff.core.case import Case
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.text import plural
from bakeoff.core.transcript import ToolUse, replies, tool_uses
from bakeoff.core.trial import Trial
from bakeoff.scoring.judge.steps import NO_STEPS
from bakeoff.scoring.loops import call_key

_SENTENCE_END = re.compile(r"\n|[.!?;] ")
_RESULT = re.compile(
    r"(?:[=≈]|\\approx|\b(?:equals|gives|makes|leaves|is)\b)[ *$\\({]{0,6}(?=[-−]?\.?\d|[dt]?frac)"
)
_WORKED = re.compile(r"[=≈+*×÷/]|\\approx| [-−x] |\b(?:plus|minus|times|divided|half|twice|sum|total|of)\b")
_MAX_READ = 5000
"""Sentences of working past this many are counted without reading their numbers, which is the slow part."""


class ProcessScorer(Scorer):
    measures = (
        Measure(name="tool_call_count", unit="count", better=None, summary="Tool calls, with sub-agents'."),
        Measure(name="reasoning_steps", unit="count", better=None, summary="Stated results plus tool calls."),
        Measure(name="efficiency", summary="No more steps than the reference, and no wasted tool calls."),
    )

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        uses = tool_uses(trial.events)
        texts = [text for event in replies(trial.events) for text in (event.reply.thinking, event.reply.text)]
        # An agent that only hands back an answer may have done anything: that is unknown, not zero.
        count = Score(name="tool_call_count", value=trial.tool_calls)
        if trial.tool_calls is None:
            count = Score.not_applicable(count.name, "The trial does not record its tool calls.")
        if trial.tool_calls is None or not (texts or uses):
            return [count, *(Score.not_applicable(each.name, NO_STEPS) for each in self.measures[1:])]
        stated = _stated_results(texts, uses)
        reason = f"{plural(stated, 'stated result')} and {plural(len(uses), 'tool call')}."
        steps = Score(name="reasoning_steps", value=stated + len(uses), reason=reason)
        return [count, steps, _efficiency(case.steps, stated + len(uses), uses)]


def _stated_results(texts: list[str], uses: list[ToolUse]) -> int:
    """Count the calculated results in these texts. Repeating one, or reporting a tool's result, does not count."""
    returned = [use.returned.text for use in uses if use.returned and not use.returned.failed]
    from_tools = {number.value for text in returned if len(text) < 200 for number in numbers_in(text)}
    sentences = dict.fromkeys(sentence[:500] for text in texts for sentence in _SENTENCE_END.split(text))
    worked = [each for each in sentences if _RESULT.search(each) and _WORKED.search(each.replace("**", ""))]
    steps = set()
    for sentence in worked[:_MAX_READ]:
        *_, last_sign = _RESULT.finditer(sentence)
        numbers = numbers_in(sentence)
        result = next((number for number in numbers if number.end > last_sign.start()), None)
        if result and result.value not in from_tools and (len(numbers) > 1 or "=" in sentence):
            steps.add(frozenset(number.value for number in numbers))
    return len(steps) + len(worked[_MAX_READ:])


def _efficiency(reference: int | None, steps: int, uses: list[ToolUse]) -> Score:
    factors, reasons = [], []
    if reference is not None and steps:
        factors.append(min(1.0, reference / steps))
        reasons.append(f"{plural(steps, 'step')} where the reference takes {reference}")
    seen, wasted = set(), []
    for use in uses:
        key = call_key(use.called.call)
        if key in seen or (use.returned and use.returned.failed):
            wasted.append(use.called.seq)
        seen.add(key)
    if uses:
        factors.append(1 - len(wasted) / len(uses))
        reasons.append(f"{len(wasted)} of {plural(len(uses), 'tool call')} failed or repeated another")
    if not factors:
        return Score.not_applicable("efficiency", "There are no tool calls, and no step counts to compare.")
    return Score(
        name="efficiency", value=math.prod(factors), reason="; ".join(reasons) + ".", events=tuple(wasted)
    )
