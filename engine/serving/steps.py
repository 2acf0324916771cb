"""A trial's events as the steps that its caller is told. Prompts and tracebacks stay here."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from bakeoff.core import events as ev
from bakeoff.core.trial import Trial
from bakeoff.engine.remote.steps import Step, Unseen


def steps_of(events: Iterable[ev.Event]) -> Iterator[Step]:
    for event in events:
        if fields := _fields(event):
            # At the top of a span the actor follows from the span, and only a peer needs naming.
            actor = "" if event.span or event.actor == ev.ROOT else event.actor
            yield Step.model_validate(
                {"id": str(event.seq), "within": str(event.span or ""), "actor": actor} | fields
            )


def outcome_of(trial: Trial) -> Step:
    counts: dict[Unseen, int | None] = {"tool_calls": trial.tool_calls, "model_calls": trial.model_calls}
    unseen = tuple(name for name, count in counts.items() if count is None)
    return Step(type="outcome", id="0", status=trial.status, waited=trial.waited, unseen=unseen)


def _fields(event: ev.Event) -> dict[str, Any] | None:
    match event:
        case ev.ModelReplied(billed=True):
            told = event.reply.model_dump(include={"text", "thinking", "finish", "seconds"})
            return {"type": "model_reply", **told, **event.reply.usage.model_dump()}
        case ev.ToolCalled():
            arguments = event.call.malformed or json.dumps(event.call.arguments)
            return {"type": "tool_call", "name": event.call.name, "arguments": arguments}
        case ev.ToolReturned():
            told = event.model_dump(include={"text", "failed", "seconds"})
            return {"type": "tool_result", "id": str(event.call), **told}
        case ev.SpanStarted():
            return {"type": "delegation", "name": event.recipient, "text": event.text}
        case ev.SpanEnded():
            return {"type": "report", "id": str(event.span), "text": event.text}
        case ev.Answered(final=False):
            return {"type": "draft", "text": event.text}
    return None
