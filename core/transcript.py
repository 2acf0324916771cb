"""Reading a trial's events: what a model was sent, which tools ran, what it all added up to."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bakeoff.core.events import (
    Event,
    ModelCalled,
    ModelReplied,
    Noted,
    Prompted,
    Said,
    SpanStarted,
    ToolCalled,
    ToolReturned,
)
from bakeoff.core.model import Message, ToolSpec
from bakeoff.core.trial import Spend, Trial


@dataclass(frozen=True)
class ToolUse:
    called: ToolCalled
    returned: ToolReturned | None


def tool_uses(events: Sequence[Event]) -> list[ToolUse]:
    """Every tool call in order, sub-agents' too, each with its result if it got one."""
    results = {event.call: event for event in events if isinstance(event, ToolReturned)}
    return [ToolUse(event, results.get(event.seq)) for event in events if isinstance(event, ToolCalled)]


def replies(events: Iterable[Event]) -> list[ModelReplied]:
    """The agent's model replies, without those of models that play the environment."""
    return [event for event in events if isinstance(event, ModelReplied) and event.billed]


def prompt_of(call: ModelCalled, by_seq: Mapping[int, Event]) -> tuple[list[Message], tuple[ToolSpec, ...]]:
    """The messages and tools that a model call was sent."""
    chain = [call]
    while isinstance(earlier := by_seq.get(chain[-1].extends or 0), ModelCalled):
        chain.append(earlier)
    messages = [message_of(by_seq[seq], by_seq) for link in reversed(chain) for seq in link.adds]
    return messages, next((link.tools for link in chain if link.tools is not None), ())


def message_of(event: Event, by_seq: Mapping[int, Event]) -> Message:
    """An event as a model sees it in a later prompt."""
    match event:
        case Prompted():
            return event.message
        case Said() | SpanStarted():
            return Message(role="user", text=event.text)
        case ModelReplied():
            return Message(role="assistant", text=event.reply.text, calls=event.reply.calls)
        case ToolReturned() if isinstance(called := by_seq[event.call], ToolCalled):
            return Message(role="tool", text=event.text, call_id=called.call.id)
    raise ValueError(f"event {event.seq} ({event.kind}) is not a message")


def searchable_text(trial: Trial) -> str:
    """What was said and done in a trial, each passage once. System prompts would match every trial."""
    passages = [trial.answer or "", trial.problem or ""]
    for event in trial.events:
        match event:
            case Said() | SpanStarted() | ToolReturned():
                passages.append(event.text)
            case Noted(topic="violation" | "traceback" | "info"):
                passages.append(event.text)
            case ModelReplied():
                passages += [event.reply.thinking, event.reply.text]
            case ToolCalled():
                values = event.call.arguments.values()
                passages += [event.call.name, *(v if isinstance(v, str) else json.dumps(v) for v in values)]
    return "\n".join(filter(None, dict.fromkeys(passages)))


def spend_of(events: Sequence[ModelReplied]) -> Spend:
    """The sum over these replies. One unknown part makes that total unknown."""
    usages = [event.reply.usage for event in events]
    tokens_in = _total([usage.tokens_in for usage in usages])
    tokens_out = _total([usage.tokens_out for usage in usages])
    return Spend(
        calls=len(events),
        tokens_in=None if tokens_in is None else int(tokens_in),
        tokens_out=None if tokens_out is None else int(tokens_out),
        cost_usd=_total([usage.cost_usd for usage in usages]),
        seconds=_total([event.reply.seconds for event in events]),
    )


def spend_by_actor(events: Iterable[Event]) -> dict[str, Spend]:
    grouped: dict[str, list[ModelReplied]] = {}
    for event in replies(events):
        grouped.setdefault(event.actor, []).append(event)
    return {actor: spend_of(own) for actor, own in grouped.items()}


def _total(parts: Sequence[float | None]) -> float | None:
    known = [part for part in parts if part is not None]
    return sum(known) if known and len(known) == len(parts) else None
