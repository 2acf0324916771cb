"""The `trajectory` scorer: it pairs the tool calls that were made with the reference calls, and scores the match."""

from collections import Counter, deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from pydantic import JsonValue

from bakeoff.core.case import Case, ReferenceCall
from bakeoff.core.events import ToolCalled
from bakeoff.core.model import ToolCall
from bakeoff.core.score import Measure, Score, Scorer
from bakeoff.core.text import listed, one_line, plural
from bakeoff.core.transcript import tool_uses
from bakeoff.core.trial import Trial
from bakeoff.scoring.turns import played_turns

Kind = Literal["matched", "out_of_order", "other_arguments", "missing", "extra"]


@dataclass(frozen=True)
class Row:
    """One line of a side-by-side view of the reference calls and the calls made."""

    kind: Kind
    reference: ReferenceCall | None
    made: ToolCall | None


def _tools_named(turns: Sequence[Sequence[Row]], kind: Kind) -> str:
    calls = (row.reference or row.made for rows in turns for row in rows if row.kind == kind)
    names = dict.fromkeys(one_line(call.name, 40) for call in calls if call)
    return "" if kind == "matched" else f" ({listed(list(names))})"


def satisfies(call: ToolCall, reference: ReferenceCall, names_only: bool = False) -> bool:
    if call.name != reference.name:
        return False
    if names_only or reference.arguments is None:
        return True
    return call.malformed is None and same_json(call.arguments, reference.arguments)


def same_json(one: JsonValue, other: JsonValue) -> bool:
    """Whether two values are equal as JSON, where 1 equals 1.0 but not true."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same_json(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same_json, one, other))
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def align(
    reference: Sequence[ReferenceCall],
    made: Sequence[ToolCall],
    names_only: bool = False,
    void: Collection[int] = (),
) -> list[Row]:
    """Every call once, in the order made, with missing reference calls where they belonged.

    As many as possible are paired, and `matched` ones are in the reference's order. The calls at the positions in
    `void` are paired with none.
    """
    candidates = [
        [at for at, call in enumerate(made) if at not in void and satisfies(call, wanted, names_only)]
        for wanted in reference
    ]
    in_order = _longest_in_order(candidates, len(made))
    paired_with = dict(in_order)
    for wanted in sorted(set(range(len(reference))) - set(paired_with.values())):
        _augment(wanted, candidates, paired_with)
    unpaired = sorted(set(range(len(reference))) - set(paired_with.values()))
    rows: list[tuple[int, Row]] = []
    for at, call in enumerate(made):
        same_tool = [wanted for wanted in unpaired if reference[wanted].name == call.name]
        if at in paired_with:
            kind: Kind = "matched" if in_order.get(at) == paired_with[at] else "out_of_order"
            rows.append((paired_with[at], Row(kind, reference[paired_with[at]], call)))
        elif same_tool and at not in void:
            unpaired.remove(same_tool[0])
            rows.append((same_tool[0], Row("other_arguments", reference[same_tool[0]], call)))
        else:
            rows.append((-1, Row("extra", None, call)))
    for wanted in unpaired:
        place = next((place for place, (other, _) in enumerate(rows) if other > wanted), len(rows))
        rows.insert(place, (wanted, Row("missing", reference[wanted], None)))
    return [row for _, row in rows]


def _longest_in_order(candidates: list[list[int]], calls: int) -> dict[int, int]:
    """The longest common subsequence, as the reference position for each call in it."""
    best = [[0] * (calls + 1) for _ in range(len(candidates) + 1)]
    for wanted in reversed(range(len(candidates))):
        fitting = set(candidates[wanted])
        for at in reversed(range(calls)):
            skipped = max(best[wanted + 1][at], best[wanted][at + 1])
            best[wanted][at] = best[wanted + 1][at + 1] + 1 if at in fitting else skipped
    pairs = {}
    wanted = at = 0
    while best[wanted][at]:
        if at in candidates[wanted]:
            pairs[at] = wanted
            wanted, at = wanted + 1, at + 1
        elif best[wanted + 1][at] >= best[wanted][at + 1]:
            wanted += 1
        else:
            at += 1
    return pairs


def _augment(start: int, candidates: list[list[int]], paired_with: dict[int, int]) -> None:
    """Pair this reference call by an augmenting path, re-pairing others if needed. Greedy pairing would miss some."""
    held = {wanted: at for at, wanted in paired_with.items()}
    reached_by: dict[int, int] = {}
    queue = deque([start])
    while queue:
        wanted = queue.popleft()
        for at in candidates[wanted]:
            if at in reached_by:
                continue
            reached_by[at] = wanted
            if at in paired_with:
                queue.append(paired_with[at])
                continue
            freed: int | None = at
            while freed is not None:
                paired_with[freed] = reached_by[freed]
                freed = held.get(paired_with[freed])
            return


_AGAINST_REFERENCE = (
    Measure(name="trajectory_exact_match", summary="The reference calls, in order, and no others."),
    Measure(name="trajectory_in_order_match", summary="The reference calls in order; others are allowed."),
    Measure(name="trajectory_any_order_match", summary="Every reference call, in any order."),
    Measure(name="trajectory_precision", summary="The share of calls made that the reference has."),
    Measure(name="trajectory_recall", summary="The share of reference calls that were made."),
)
_SINGLE = Measure(name="trajectory_single_tool_use", summary="The named tool was called.")
CALL_SUCCESS = Measure(
    name="trajectory_call_success",
    summary="Of the reference calls that were made, the share that did not fail.",
)
_UNSEEN = "The trial does not record which tools were called."


class TrajectoryScorer(Scorer):
    measures = (*_AGAINST_REFERENCE, _SINGLE, CALL_SUCCESS)

    def __init__(
        self, names_only: bool = False, tool: str | None = None, require_success: bool = False
    ) -> None:
        if {type(names_only), type(require_success)} != {bool} or not isinstance(tool, str | None):
            raise ValueError(
                "names_only and require_success are true or false, and tool is the name of one tool."
            )
        self.require_success = require_success
        self.names_only = names_only
        self.tool = tool

    def settings(self) -> dict[str, JsonValue]:
        # Stated only when it is on, so that scores from before the setting existed stay the same.
        strict: dict[str, JsonValue] = {"require_success": True} if self.require_success else {}
        return {"names_only": self.names_only, "tool": self.tool, **strict}

    async def score(self, case: Case, trial: Trial) -> list[Score]:
        made, succeeded = (
            [rows for rows in aligned_turns(case, trial, self.names_only, strict) if rows is not None]
            for strict in (False, True)
        )
        failed = _paired(made) - _paired(succeeded)
        note = f" {plural(failed, 'expected call')} failed." if failed else ""
        success = Score.not_applicable(CALL_SUCCESS.name, "No reference call is known to have been made.")
        if _paired(made):
            value = _paired(succeeded) / _paired(made)
            success = Score(
                name=CALL_SUCCESS.name, value=value, reason=note.strip() or "No expected call failed."
            )
        turns = succeeded if self.require_success else made
        return [*self._against_reference(case, turns, note), self._single_tool_use(case, trial), success]

    def _against_reference(self, case: Case, turns: list[list[Row]], note: str) -> list[Score]:
        if not turns:
            has_reference = any(turn.calls is not None for turn in case.turns)
            reason = _UNSEEN if has_reference else "The case has no reference calls."
            return [Score.not_applicable(measure.name, reason) for measure in _AGAINST_REFERENCE]
        kinds = Counter(row.kind for rows in turns for row in rows)
        reason = ", ".join(
            f"{count} {kind.replace('_', ' ')}" + _tools_named(turns, kind) for kind, count in kinds.items()
        )
        columns = zip(*map(_values, turns), strict=True)
        return [
            Score(
                name=measure.name,
                value=fmean(column),
                reason=f"Calls: {reason or 'none, as expected'}.{note}",
            )
            for measure, column in zip(_AGAINST_REFERENCE, columns, strict=True)
        ]

    def _single_tool_use(self, case: Case, trial: Trial) -> Score:
        named = {self.tool} if self.tool else {call.name for turn in case.turns for call in turn.calls or ()}
        if len(named) != 1:
            return Score.not_applicable(_SINGLE.name, "Neither the settings nor the reference name one tool.")
        if not shows_calls(trial):
            return Score.not_applicable(_SINGLE.name, _UNSEEN)
        (tool,) = named
        named_calls = [use.called.seq for use in tool_uses(trial.events) if use.called.call.name == tool]
        void = _failed(trial) if self.require_success else set()
        calls, how = tuple(seq for seq in named_calls if seq not in void), " without failing" * bool(void)
        reason = f"{one_line(tool)} was called {plural(len(calls), 'time')}{how}."
        return Score(name=_SINGLE.name, value=float(bool(calls)), reason=reason, events=calls)


def _paired(turns: list[list[Row]]) -> int:
    return sum(row.kind in ("matched", "out_of_order") for rows in turns for row in rows)


def _failed(trial: Trial) -> set[int]:
    return {use.called.seq for use in tool_uses(trial.events) if use.returned and use.returned.failed}


def aligned_turns(
    case: Case, trial: Trial, names_only: bool = False, require_success: bool = False
) -> list[list[Row] | None]:
    """For each turn, the reference calls beside those made; None where either is unknown."""
    known, failed = shows_calls(trial), _failed(trial) if require_success else set()
    turns: list[list[Row] | None] = []
    for played in played_turns(case, trial):
        wanted = played.turn.calls
        called = [event for event in played.events if isinstance(event, ToolCalled)]
        made, void = (
            [event.call for event in called],
            {at for at, event in enumerate(called) if event.seq in failed},
        )
        turns.append(align(wanted, made, names_only, void) if known and wanted is not None else None)
    return turns


def shows_calls(trial: Trial) -> bool:
    """Whether the trial records all its tool calls. A remote agent that returns only an answer may have made some."""
    return trial.tool_calls is not None and trial.tool_calls <= len(tool_uses(trial.events))


def _values(rows: list[Row]) -> tuple[float, ...]:
    wanted = sum(row.reference is not None for row in rows)
    made = sum(row.made is not None for row in rows)
    in_order = sum(row.kind == "matched" for row in rows)
    paired = in_order + sum(row.kind == "out_of_order" for row in rows)
    precision = paired / made if made else float(not wanted)
    recall = paired / wanted if wanted else 1.0
    return in_order == wanted == made, in_order == wanted, paired == wanted, precision, recall
