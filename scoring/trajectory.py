"""The `trajectory` scorer: the tool calls made, against the reference calls."""

from collections import Counter
from statistics import fmean

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.events import ToolCalled
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.text import one_line, plural
from bakeoff.core.transcript import tool_uses
from bakeoff.core.trial import Trial
from bakeoff.scoring.alignment import Row, align
from bakeoff.scoring.turns import played_turns

_AGAINST_REFERENCE = (
    Measure(name="trajectory_exact_match", summary="The reference calls, in order, and no others."),
    Measure(name="trajectory_in_order_match", summary="The reference calls in order; others are allowed."),
    Measure(name="trajectory_any_order_match", summary="Every reference call, in any order."),
    Measure(name="trajectory_precision", summary="The share of calls made that the reference has."),
    Measure(name="trajectory_recall", summary="The share of reference calls that were made."),
)
_SINGLE = Measure(name="trajectory_single_tool_use", summary="The named tool was called.")
_UNSEEN = "The trial does not record which tools were called."


class TrajectoryScorer(Scorer):
    measures = (*_AGAINST_REFERENCE, _SINGLE)

    def __init__(self, names_only: bool = False, tool: str | None = None) -> None:
        if not isinstance(names_only, bool) or not isinstance(tool, str | None):
            raise ValueError("names_only is true or false, and tool is the name of one tool.")
        self.names_only = names_only
        self.tool = tool

    def settings(self) -> dict[str, JsonValue]:
        return {"names_only": self.names_only, "tool": self.tool}

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        return [*self._against_reference(case, trial), self._single_tool_use(case, trial)]

    def _against_reference(self, case: Case, trial: Trial) -> list[Score]:
        turns = [rows for rows in aligned_turns(case, trial, self.names_only) if rows is not None]
        if not turns:
            has_reference = any(turn.calls is not None for turn in case.turns)
            reason = _UNSEEN if has_reference else "The case has no reference calls."
            return [Score.not_applicable(measure.name, reason) for measure in _AGAINST_REFERENCE]
        kinds = Counter(row.kind for rows in turns for row in rows)
        reason = ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in kinds.items())
        columns = zip(*map(_values, turns), strict=True)
        return [
            Score(name=measure.name, value=fmean(column), reason=f"Calls: {reason or 'none, as expected'}.")
            for measure, column in zip(_AGAINST_REFERENCE, columns, strict=True)
        ]

    def _single_tool_use(self, case: Case, trial: Trial) -> Score:
        named = {self.tool} if self.tool else {call.name for turn in case.turns for call in turn.calls or ()}
        if len(named) != 1:
            return Score.not_applicable(_SINGLE.name, "Neither the settings nor the reference name one tool.")
        if not shows_calls(trial):
            return Score.not_applicable(_SINGLE.name, _UNSEEN)
        (tool,) = named
        calls = tuple(use.called.seq for use in tool_uses(trial.events) if use.called.call.name == tool)
        reason = f"{one_line(tool)} was called {plural(len(calls), 'time')}."
        return Score(name=_SINGLE.name, value=float(bool(calls)), reason=reason, events=calls)


def aligned_turns(case: Case, trial: Trial, names_only: bool = False) -> list[list[Row] | None]:
    """For each turn, the reference calls beside those made; None where either is unknown."""
    known = shows_calls(trial)
    return [
        None
        if played.turn.calls is None or not known
        else align(
            played.turn.calls,
            [event.call for event in played.events if isinstance(event, ToolCalled)],
            names_only,
        )
        for played in played_turns(case, trial)
    ]


def shows_calls(trial: Trial) -> bool:
    """A remote agent that returns only an answer may well have called tools."""
    return trial.tool_calls is not None and trial.tool_calls <= len(tool_uses(trial.events))


def _values(rows: list[Row]) -> tuple[float, ...]:
    wanted = sum(row.reference is not None for row in rows)
    made = sum(row.made is not None for row in rows)
    in_order = sum(row.kind == "matched" for row in rows)
    paired = in_order + sum(row.kind == "out_of_order" for row in rows)
    precision = paired / made if made else float(not wanted)
    recall = paired / wanted if wanted else 1.0
    return in_order == wanted == made, in_order == wanted, paired == wanted, precision, recall
