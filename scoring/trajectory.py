"""The `trajectory` scorer: the tool calls made, against the reference calls."""

from collections import Counter
from statistics import fmean

from pydantic import JsonValue

from bakeoff.core.case import Case
from bakeoff.core.events import ToolCalled
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.text import plural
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
        self.names_only = names_only
        self.tool = tool

    def settings(self) -> dict[str, JsonValue]:
        return {"names_only": self.names_only, "tool": self.tool}

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        return [*self._against_reference(case, trial), self._single_tool_use(trial)]

    def _against_reference(self, case: Case, trial: Trial) -> list[Score]:
        turns = [rows for rows in aligned_turns(case, trial, self.names_only) if rows is not None]
        if not turns or not _shows_calls(trial):
            reason = _UNSEEN if turns else "The case has no reference calls."
            return [Score.not_applicable(measure.name, reason) for measure in _AGAINST_REFERENCE]
        kinds = Counter(row.kind for rows in turns for row in rows)
        reason = ", ".join(f"{count} {kind.replace('_', ' ')}" for kind, count in kinds.items())
        columns = zip(*map(_values, turns), strict=True)
        return [
            Score(name=measure.name, value=fmean(column), reason=f"Calls: {reason or 'none, as expected'}.")
            for measure, column in zip(_AGAINST_REFERENCE, columns, strict=True)
        ]

    def _single_tool_use(self, trial: Trial) -> Score:
        if self.tool is None or not _shows_calls(trial):
            return Score.not_applicable(_SINGLE.name, _UNSEEN if self.tool else "No tool was named.")
        calls = tuple(
            event.seq
            for event in trial.events
            if isinstance(event, ToolCalled) and event.call.name == self.tool
        )
        reason = f"{self.tool} was called {plural(len(calls), 'time')}."
        return Score(name=_SINGLE.name, value=float(bool(calls)), reason=reason, events=calls)


def aligned_turns(case: Case, trial: Trial, names_only: bool = False) -> list[list[Row] | None]:
    """For each turn, the reference calls beside those made; None where it has no reference."""
    return [
        None
        if played.turn.calls is None
        else align(
            played.turn.calls,
            [event.call for event in played.events if isinstance(event, ToolCalled)],
            names_only,
        )
        for played in played_turns(case, trial)
    ]


def _shows_calls(trial: Trial) -> bool:
    """A remote agent that returns only an answer may well have called tools."""
    return trial.tool_calls == 0 or any(
        event.kind in ("tool_called", "model_called", "model_replied") for event in trial.events
    )


def _values(rows: list[Row]) -> tuple[float, ...]:
    wanted = sum(row.reference is not None for row in rows)
    made = sum(row.made is not None for row in rows)
    in_order = sum(row.kind == "matched" for row in rows)
    paired = in_order + sum(row.kind == "out_of_order" for row in rows)
    precision = paired / made if made else float(not wanted)
    recall = paired / wanted if wanted else 1.0
    return in_order == wanted == made, in_order == wanted, paired == wanted, precision, recall
