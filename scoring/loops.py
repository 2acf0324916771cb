"""Finding where an agent did the same thing, with the same result, again and again."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from bakeoff.core.events import Event, ModelReplied, ToolCalled
from bakeoff.core.model import ToolCall
from bakeoff.core.transcript import tool_uses

_LONGEST_SEQUENCE = 5
REPEATS = 3


@dataclass(frozen=True)
class Loop:
    length: int
    """The number of actions in the repeated sequence."""
    repeats: int
    events: tuple[int, ...]
    """The `seq` of each action, in every repeat."""


def call_key(call: ToolCall) -> str:
    """Equal for calls that ask for the same thing."""
    return json.dumps([call.name, call.arguments, call.malformed], sort_keys=True)


def find_loops(events: Sequence[Event]) -> list[Loop]:
    """Sequences of one to five actions that occur three or more times. No action is in two loops.

    An action is a tool call with its result, or a reply that calls no tool. The whole text counts,
    since different calls often begin alike.
    """
    seqs, items = _actions(events)
    candidates = [
        (length, starts)
        for length in range(1, _LONGEST_SEQUENCE + 1)
        for starts in _occurrences(items, length)
        if len(starts) >= REPEATS
    ]
    loops = []
    taken: set[int] = set()
    # Take first the sequence that covers the most actions, then the shortest: six of A, not three of A A.
    for length, starts in sorted(
        candidates, key=lambda candidate: (-candidate[0] * len(candidate[1]), candidate[0])
    ):
        free = [start for start in starts if taken.isdisjoint(range(start, start + length))]
        if len(free) >= REPEATS:
            positions = [start + offset for start in free for offset in range(length)]
            taken.update(positions)
            loops.append(Loop(length, len(free), tuple(seqs[position] for position in positions)))
    return sorted(loops, key=lambda loop: loop.events)


def _actions(events: Sequence[Event]) -> tuple[list[int], list[int]]:
    """Each action's `seq`, and a number that it shares with identical ones."""
    results = {use.called.seq: use.returned.text for use in tool_uses(events) if use.returned}
    numbers: dict[tuple[str | None, ...], int] = {}
    seqs, items = [], []
    for event in events:
        if isinstance(event, ToolCalled):
            action: tuple[str | None, ...] = (event.actor, call_key(event.call), results.get(event.seq))
        elif isinstance(event, ModelReplied) and event.billed and event.reply.text and not event.reply.calls:
            action = (event.actor, event.reply.text)
        else:
            continue
        seqs.append(event.seq)
        items.append(numbers.setdefault(action, len(numbers)))
    return seqs, items


def _occurrences(items: list[int], length: int) -> list[list[int]]:
    """For each distinct sequence of that length, where it starts, without overlaps."""
    found: dict[tuple[int, ...], list[int]] = {}
    for start in range(len(items) - length + 1):
        starts = found.setdefault(tuple(items[start : start + length]), [])
        if not starts or start >= starts[-1] + length:
            starts.append(start)
    return list(found.values())
