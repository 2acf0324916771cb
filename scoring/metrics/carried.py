"""How much of what tools returned the model had to read again in later calls."""

from collections import defaultdict
from collections.abc import Sequence

from bakeoff.core.events import Event
from bakeoff.core.score import Score
from bakeoff.core.text import plural

_NAME = "tool_usage_efficiency"
_CHARACTERS_PER_TOKEN = 4
_NAMED = 3
_NO_RESULTS = Score.not_applicable(_NAME, "No tool returned anything.")


def tokens_carried(events: Sequence[Event]) -> Score:
    sizes: dict[int, float] = {}
    for event in events:
        if event.kind == "tool_returned":
            sizes[event.seq] = len(event.text) / _CHARACTERS_PER_TOKEN
        elif event.kind == "prompted" and event.message.role == "tool":  # one that the agent rewrote
            sizes[event.seq] = len(event.message.text) / _CHARACTERS_PER_TOKEN
    if not sizes:
        return _NO_RESULTS
    holders, assumed = _holders(events)
    loads = {seq: size * holders[seq] for seq, size in sizes.items()}
    heaviest = [seq for seq in sorted(loads, key=lambda seq: -loads[seq])[:_NAMED] if loads[seq]]
    calls = {event.seq: event.call.name for event in events if event.kind == "tool_called"}
    tools = {event.seq: calls.get(event.call) for event in events if event.kind == "tool_returned"}
    named = "; ".join(
        f"{tools.get(seq) or 'a result'}, {plural(round(sizes[seq]), 'token')} in {plural(holders[seq], 'call')}"
        for seq in heaviest
    )
    reason = f"Heaviest: {named}." if named else "No later model call held a tool's result."
    if assumed:
        reason += " The log does not say what each call was sent, so an agent is taken to keep every result."
    return Score(name=_NAME, value=sum(loads.values()), reason=reason, events=tuple(heaviest))


def _holders(events: Sequence[Event]) -> tuple[dict[int, int], bool]:
    """How many later model calls hold each event, and whether that had to be assumed."""
    holders: dict[int, int] = defaultdict(int)
    extending: dict[int | None, int] = defaultdict(int)
    unrecorded: dict[tuple[int, str], int] = defaultdict(int)
    askers = {event.seq: (event.span, event.actor) for event in events if event.kind == "tool_called"}
    assumed = False
    for event in reversed(events):
        if event.kind == "model_called":
            calls = extending[event.seq] + 1
            extending[event.extends] += calls
            for seq in event.adds:
                holders[seq] += calls
        elif event.kind == "model_replied" and event.call is None and event.billed:
            unrecorded[event.span, event.actor] += 1
        elif event.kind == "tool_returned" and (later := unrecorded[askers.get(event.call, (0, ""))]):
            holders[event.seq] += later
            assumed = True
    return holders, assumed
