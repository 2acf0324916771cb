"""How far a plan has been carried out, going by a trial's events."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from bakeoff.core.events import Event, Noted, SpanEnded, SpanStarted
from bakeoff.core.plan import SubTask
from bakeoff.core.transcript import replies, spend_of


class Progress(NamedTuple):
    step: SubTask
    state: Literal["not begun", "begun", "done", "cut short"]
    began: float | None
    ended: float | None
    tokens: int | None


def plan_progress(events: Sequence[Event]) -> list[Progress]:
    """How far each sub-task of the latest plan has got. Empty if no plan was announced."""
    announced = next((event for event in reversed(events) if isinstance(event, Noted) and event.plan), None)
    later = [event for event in events if announced and event.seq > announced.seq]
    return [_progress(step, later) for step in announced.plan] if announced else []


def _progress(step: SubTask, events: Sequence[Event]) -> Progress:
    starts = [event for event in events if isinstance(event, SpanStarted)]
    if not (start := next((event for event in starts if event.recipient == step.actor), None)):
        return Progress(step, "not begun", None, None, None)
    spans = {start.seq}
    for event in starts:
        spans |= {event.seq} if event.span in spans else set()
    end = next((event for event in events if isinstance(event, SpanEnded) and event.span == start.seq), None)
    spend = spend_of([event for event in replies(events) if event.span in spans])
    tokens = (
        None if spend.tokens_in is None or spend.tokens_out is None else spend.tokens_in + spend.tokens_out
    )
    if end is None:
        return Progress(step, "begun", start.time, None, tokens)
    return Progress(step, "done" if end.text else "cut short", start.time, end.time, tokens)
