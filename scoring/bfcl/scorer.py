"""The `bfcl` scorer: it finds the calls that count in a trial, and gives the leaderboard's verdict on them."""

from typing import Any, NamedTuple

from bakeoff.core.case import Case
from bakeoff.core.events import ModelCalled, ToolCalled
from bakeoff.core.model import ToolCall
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.transcript import replies
from bakeoff.core.trial import Trial
from bakeoff.scoring.bfcl.matching import Expected, Mismatch, mismatch
from bakeoff.scoring.diagnosis import why_unanswered
from bakeoff.tools.declared import tools_in


class _FirstCalls(NamedTuple):
    calls: tuple[ToolCall, ...]
    events: tuple[int, ...]
    cut: bool = False


class BfclScorer(Scorer):
    """A case that also has a reference answer or checks is left to the `answer` scorer, once its calls are right."""

    measures = (
        Measure(name="correct", summary="The first reply makes the accepted tool calls, or rightly none."),
        Measure(name="cause", unit="category", better=None, summary="Why a wrong trial went wrong."),
    )

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        if "bfcl" not in case.prepared:
            return self._not_applicable("The case has no accepted calls in BFCL's form.")
        if trial.tool_calls is None and trial.status == "ok":
            reason = "The trial does not record its tool calls."
            return [Score.unscored(measure.name, reason) for measure in self.measures]
        first = _first_calls(trial)
        wrong = _mismatch(case, first.calls) if first else None
        if first is None or (wrong and first.cut and trial.status != "ok"):
            cause = why_unanswered(case, trial)
            return [Score(name="correct", value=0, reason=cause.reason, events=cause.events), cause]
        if wrong:
            return [
                Score(name="correct", value=0, reason=wrong.reason, events=first.events),
                Score(name="cause", label=wrong.cause, reason=wrong.reason, events=first.events),
            ]
        if _has_answer(case):
            return self._not_applicable("The calls are right, so the answer decides.")
        reason = (
            "It made the accepted calls." if case.calls != () else "It made no valid call, and none fits."
        )
        return [
            Score(name="correct", value=1, reason=reason, events=first.events),
            Score.not_applicable("cause", "The calls are right."),
        ]

    def _not_applicable(self, reason: str) -> list[Score]:
        return [Score.not_applicable(measure.name, reason) for measure in self.measures]


def _has_answer(case: Case) -> bool:
    return case.expected is not None or bool(case.checks)


def _first_calls(trial: Trial) -> _FirstCalls | None:
    """Those of the first reply that was offered tools, or else all that ran. None if it never got that far."""
    offered = {event.seq for event in trial.events if isinstance(event, ModelCalled) and event.tools}
    given = replies(trial.events)
    if first := next((event for event in given if event.call in offered), None):
        return _FirstCalls(first.reply.calls, (first.seq,), first.reply.cut)
    made = [event for event in trial.events if isinstance(event, ToolCalled)]
    if not made and trial.status != "ok" and (offered or not given):
        return None
    return _FirstCalls(tuple(event.call for event in made), tuple(event.seq for event in made))


def _mismatch(case: Case, calls: tuple[ToolCall, ...]) -> Mismatch | None:
    accepted: Any = case.prepared["bfcl"]
    # Where it only matters whether a tool is called, the leaderboard takes an unreadable reply as no call.
    readable = all(call.malformed is None for call in calls)
    if accepted is None and readable:
        return None if calls else Mismatch("no call", "It called no tool, though one fits the task.")
    if accepted == [] and not readable and not _has_answer(case):
        return None
    schemas = {tool.name: tool.parameters for tool in tools_in(case.environment)}
    expected = [Expected(each["name"], each["arguments"], schemas[each["name"]]) for each in accepted or ()]
    return mismatch(calls, expected)
