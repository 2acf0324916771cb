"""Pairing the tool calls that were made with those of a reference."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from bakeoff.core.case import ReferenceCall
from bakeoff.core.model import ToolCall

Kind = Literal["matched", "out_of_order", "other_arguments", "missing", "extra"]


@dataclass(frozen=True)
class Row:
    """One line of a side-by-side view."""

    kind: Kind
    reference: ReferenceCall | None
    made: ToolCall | None


def satisfies(call: ToolCall, reference: ReferenceCall, names_only: bool = False) -> bool:
    if call.name != reference.name:
        return False
    if names_only or reference.arguments is None:
        return True
    return call.malformed is None and _same(call.arguments, reference.arguments)


def _same(one: JsonValue, other: JsonValue) -> bool:
    """As JSON sees it: 1 is 1.0, but not true."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def align(
    reference: Sequence[ReferenceCall], made: Sequence[ToolCall], names_only: bool = False
) -> list[Row]:
    """Every call once, in the order made, with missing reference calls where they belonged.

    As many as possible are paired, and `matched` ones are in the reference's order.
    """
    fits = [
        [at for at, call in enumerate(made) if satisfies(call, wanted, names_only)] for wanted in reference
    ]
    in_order = _longest_in_order(fits, len(made))
    owner = dict(in_order)
    for wanted in sorted(set(range(len(reference))) - set(owner.values())):
        _augment(wanted, fits, owner)
    left = sorted(set(range(len(reference))) - set(owner.values()))
    rows: list[tuple[int, Row]] = []
    for at, call in enumerate(made):
        namesakes = [wanted for wanted in left if reference[wanted].name == call.name]
        if at in owner:
            kind: Kind = "matched" if in_order.get(at) == owner[at] else "out_of_order"
            rows.append((owner[at], Row(kind, reference[owner[at]], call)))
        elif namesakes:
            left.remove(namesakes[0])
            rows.append((namesakes[0], Row("other_arguments", reference[namesakes[0]], call)))
        else:
            rows.append((-1, Row("extra", None, call)))
    for wanted in left:
        place = next((place for place, (other, _) in enumerate(rows) if other > wanted), len(rows))
        rows.insert(place, (wanted, Row("missing", reference[wanted], None)))
    return [row for _, row in rows]


def _longest_in_order(fits: list[list[int]], calls: int) -> dict[int, int]:
    """The longest common subsequence, as the reference position for each call in it."""
    best = [[0] * (calls + 1) for _ in range(len(fits) + 1)]
    for wanted in reversed(range(len(fits))):
        fitting = set(fits[wanted])
        for at in reversed(range(calls)):
            skipped = max(best[wanted + 1][at], best[wanted][at + 1])
            best[wanted][at] = best[wanted + 1][at + 1] + 1 if at in fitting else skipped
    pairs = {}
    wanted = at = 0
    while best[wanted][at]:
        if at in fits[wanted]:
            pairs[at] = wanted
            wanted, at = wanted + 1, at + 1
        elif best[wanted + 1][at] >= best[wanted][at + 1]:
            wanted += 1
        else:
            at += 1
    return pairs


def _augment(start: int, fits: list[list[int]], owner: dict[int, int]) -> None:
    """Find this reference a call, moving others on where that frees one. Greedy pairing would miss some."""
    held = {wanted: at for at, wanted in owner.items()}
    reached_by: dict[int, int] = {}
    queue = deque([start])
    while queue:
        wanted = queue.popleft()
        for at in fits[wanted]:
            if at in reached_by:
                continue
            reached_by[at] = wanted
            if at in owner:
                queue.append(owner[at])
                continue
            freed: int | None = at
            while freed is not None:
                owner[freed] = reached_by[freed]
                freed = held.get(owner[freed])
            return
