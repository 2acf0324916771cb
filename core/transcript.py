"""Reading a trial's events: its transcript, what each model call was sent, its tool calls and its usage."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bakeoff.core.events import (
    USER,
    Answered,
    Event,
    ModelCalled,
    ModelReplied,
    Noted,
    Prompted,
    Said,
    SpanEnded,
    SpanStarted,
    ToolCalled,
    ToolReturned,
)
from bakeoff.core.model import Message, ToolCall, ToolSpec
from bakeoff.core.report import Passage, PassageKind, Span
from bakeoff.core.trial import Spend, Trial


def passages(trial: Trial, marked: Sequence[int] = ()) -> Iterator[Passage]:
    """A trial's transcript. A report or an answer that only repeats the latest reply is left out."""
    latest: dict[int, str] = {}
    for event in trial.events:
        for passage in passages_of(event):
            text = passage.text.strip()
            if passage.kind in ("report", "draft", "answer") and text in ("", latest.get(event.span)):
                continue
            if passage.kind in ("reply", "report", "draft", "answer"):
                latest[event.span] = text
            yield passage._replace(marked=event.seq in marked)
    if trial.answer and trial.answer.strip() not in latest.values():
        yield Passage("answer", "answer", trial.answer)


def passages_of(event: Event) -> list[Passage]:
    """What a reader is shown of one event. Every transcript, on screen or in a file, is made from this."""

    def passage(kind: PassageKind, heading: str, text: str) -> list[Passage]:
        return [Passage(kind, heading, text, event.seq)]

    actor = event.actor
    parties = f"{actor} to {event.recipient}" if event.recipient else actor
    match event:
        case Said():
            return passage("task" if actor == USER else "message", parties, event.text)
        case SpanStarted():
            return passage("handover", parties, event.text)
        case SpanEnded():
            return passage("report", f"{actor} reports", event.text)
        case Prompted(message=message):
            return passage("prompt", f"{message.role} prompt for {actor}", message.text)
        case ModelReplied(reply=reply):
            thinking = passage("thinking", f"{actor} thinks", reply.thinking)
            text = passage("reply", actor + (" (cut off)" if reply.cut else ""), reply.text)
            return [each for each in thinking + text if each.text.strip()]
        case ToolCalled(call=call):
            heading = f"{actor} calls {call.name}" + (" (self-reported)" if call.self_reported else "")
            return passage("call", heading, call.malformed or json.dumps(call.arguments, ensure_ascii=False))
        case ToolReturned():
            return passage("result", "the call failed" if event.failed else "result", event.text)
        case Noted(topic="violation" | "traceback" as topic):
            return passage(topic, f"note: {topic}", event.text)
        case Noted(topic="text_tools"):
            return passage("prompt", "tools offered as text", event.text)
        case Noted(topic=topic) if topic not in ("waiting", "resumed"):
            return passage("note", f"note: {topic.replace('_', ' ')}", event.text)
        case Answered(final=True):
            return passage("answer", "answer", event.text)
        case Answered():
            return passage("draft", f"draft by {actor}", event.text)
    return []


@dataclass(frozen=True)
class ToolUse:
    called: ToolCalled
    returned: ToolReturned | None


def arguments_text(arguments: Mapping[str, object]) -> str:
    """A tool call's arguments in short: a single one without its name, several as `a=1, b=2`."""
    values = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in arguments.items()
    }
    return next(iter(values.values())) if len(values) == 1 else ", ".join(map("=".join, values.items()))


def call_spans(call: ToolCall) -> list[Span]:
    written = arguments_text(call.arguments) if call.malformed is None else call.malformed
    remarks = " (written as text)" * call.recovered + " (self-reported)" * call.self_reported
    return [(call.name, "accent"), " ", written, (remarks, "faint")]


def tool_uses(events: Sequence[Event]) -> list[ToolUse]:
    """Every tool call in order, sub-agents' too, each with its result if it got one."""
    results = {event.call: event for event in events if isinstance(event, ToolReturned)}
    return [ToolUse(event, results.get(event.seq)) for event in events if isinstance(event, ToolCalled)]


def replies(events: Iterable[Event]) -> list[ModelReplied]:
    """The agent's model replies, without those of a simulator's model."""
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
    """The text that search indexes. System prompts are left out, since they would match every trial."""
    texts = [trial.answer or "", trial.problem or ""]
    for event in trial.events:
        match event:
            case Said() | SpanStarted() | ToolReturned():
                texts.append(event.text)
            case Noted(topic="violation" | "traceback" | "info"):
                texts.append(event.text)
            case ModelReplied():
                texts += [event.reply.thinking, event.reply.text]
            case ToolCalled():
                values = event.call.arguments.values()
                texts += [event.call.name, *(v if isinstance(v, str) else json.dumps(v) for v in values)]
    return "\n".join(filter(None, dict.fromkeys(texts)))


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
