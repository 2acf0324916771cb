"""A trial's events as the passages of a transcript."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bakeoff.core.events import (
    USER,
    Answered,
    Event,
    ModelReplied,
    Noted,
    Prompted,
    Said,
    SpanStarted,
    ToolCalled,
    ToolReturned,
)
from bakeoff.core.trial import Trial

_LONGEST_TEXT = 3_000


class Passage(NamedTuple):
    kind: str
    heading: str
    text: str
    blamed: bool = False
    """The cause of a wrong answer points here."""


def passages(trial: Trial, blamed: Sequence[int], most: int) -> list[Passage]:
    """A long text or a long trial keeps its start and its end."""
    found = [
        Passage(kind, heading, clipped(text), event.seq in blamed)
        for event in trial.events
        for kind, heading, text in _told(event)
        if text.strip()
    ]
    replies = {passage.text.strip() for passage in found if passage.kind == "reply"}
    if trial.answer and clipped(trial.answer).strip() not in replies:
        found.append(Passage("reply", "answer", clipped(trial.answer)))
    if (extra := len(found) - most) > 1:
        half = most // 2
        found[half:-half] = [Passage("note", "", f"… {extra:,} passages left out …")]
    return found


def clipped(text: str) -> str:
    if (extra := len(text) - _LONGEST_TEXT) <= 100:
        return text
    half = _LONGEST_TEXT // 2
    return f"{text[:half]}\n… {extra:,} characters left out …\n{text[-half:]}"


def _told(event: Event) -> Iterator[tuple[str, str, str]]:
    match event:
        case Said() | SpanStarted():
            # Tasks are folded away: they mostly repeat the case.
            kind = "aside" if event.actor == USER or isinstance(event, SpanStarted) else "said"
            yield kind, " → ".join(filter(None, (event.actor, event.recipient))), event.text
        case Prompted():
            yield "aside", f"{event.message.role} prompt of {event.actor}", event.message.text
        case ModelReplied():
            yield "aside", f"{event.actor} thinks", event.reply.thinking
            yield "reply", event.actor + (" (cut off)" if event.reply.cut else ""), event.reply.text
        case ToolCalled():
            arguments = event.call.malformed or json.dumps(event.call.arguments, ensure_ascii=False)
            mark = " (self-reported)" * event.call.self_reported
            yield "tool", f"{event.actor} calls {event.call.name}{mark}", arguments
        case ToolReturned():
            yield "tool", "the tool fails" if event.failed else "the tool returns", event.text or "(nothing)"
        case Noted(topic="retry" | "violation" | "traceback" | "info" | "unseen_tools" | "unseen_models"):
            yield "note", event.topic, event.text
        case Answered(final=False):
            yield "aside", f"draft of {event.actor}", event.text
