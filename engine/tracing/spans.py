"""Turns a finished trial into spans, in the form of OpenTelemetry's GenAI conventions.

Live tracing, `serve` and `export` all use it.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from bakeoff.core import events as ev
from bakeoff.core.case import Case
from bakeoff.core.experiment import Run
from bakeoff.core.model import Message, Reply, ToolCall
from bakeoff.core.score import Score
from bakeoff.core.secrets import redact
from bakeoff.core.text import encodable
from bakeoff.core.transcript import message_of
from bakeoff.core.trial import MAIN, Contender, Trial
from bakeoff.engine.tracing.ids import TraceParent

Operation = Literal["invoke_agent", "chat", "execute_tool"]
Attributes = dict[str, Any]
"""An attribute whose value is None is not sent."""

LONGEST_TEXT = 20_000
MOST_MESSAGES = 40
"""A span keeps this many messages of a prompt. Otherwise a trace would grow with the square of its steps."""
_FIRST_MESSAGES = 2
_UNTIMED_STEP = 0.001
"""Seconds between the events of a log that has no times, which keeps their order."""


class Traced(NamedTuple):
    """A trial, with everything else that its spans describe."""

    trial: Trial
    case: Case
    contender: Contender
    top: TraceParent
    scores: Mapping[str, Score]
    run: Run | None = None
    """None for a message to `serve`."""
    caller: str | None = None
    """The id of the calling program's span, which is the parent of the trial's top span."""

    @property
    def began(self) -> datetime:
        for written in (self.trial.started, self.run and self.run.created):
            try:
                moment = datetime.fromisoformat(written or "")
            except ValueError:
                continue
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        return datetime.now(UTC)


@dataclass
class Span:
    id: str
    parent: str | None
    operation: Operation
    subject: str
    """The agent, the model or the tool."""
    start: float
    """Seconds since the trial began."""
    attributes: Attributes
    end: float | None = None
    input: str | None = None
    output: str | None = None
    error: str | None = None
    """The kind of failure that the span ended in."""
    problem: str | None = None
    events: list[tuple[str, float, Attributes]] = field(default_factory=list)

    @property
    def content(self) -> Attributes:
        if self.operation == "execute_tool":
            return {"gen_ai.tool.call.arguments": self.input, "gen_ai.tool.call.result": self.output}
        return {"gen_ai.input.messages": self.input, "gen_ai.output.messages": self.output}


def spans_of(traced: Traced, *, with_content: bool) -> list[Span]:
    """The top span comes first, and each other after its parent."""
    builder = _Builder(traced, with_content)
    for event in traced.trial.events:
        builder.add(event)
    return builder.finish()


class _Builder:
    def __init__(self, traced: Traced, with_content: bool) -> None:
        self._traced, self._with_content, self._now = traced, with_content, 0.0
        self._events = {event.seq: event for event in traced.trial.events}
        self._prompts: dict[int | None, list[dict[str, Any]]] = {}
        label = traced.contender.label
        self._top = Span(traced.top.span, traced.caller, "invoke_agent", label, 0, _trial_attributes(traced))
        self._spans = {0: self._top}

    def add(self, event: ev.Event) -> None:
        before, self._now = self._now, self._now + _UNTIMED_STEP if event.time is None else max(event.time, 0)
        match event:
            case ev.SpanStarted():
                span = self._open(
                    event, "invoke_agent", name := event.recipient or "", {"gen_ai.agent.name": name}
                )
                span.input = text_message("user", event.text) if self._with_content else None
            case ev.SpanEnded() if event.span and (ended := self._spans.get(event.span)):
                ended.end = self._now
                ended.output = text_message("assistant", event.text) if self._with_content else None
            case ev.ModelCalled():
                span = self._chat(event, event.model)
                span.attributes["gen_ai.request.seed"] = event.seed
                span.input = self._prompt(event) if self._with_content else None
            case ev.ModelReplied():
                if not (asked := self._spans.get(event.call or -1)):
                    asked = self._chat(event, self._traced.contender.logged_model)
                    took = event.reply.seconds
                    earliest = min(before, self._now) if took is None else self._now - took
                    asked.start = max(earliest, self._spans.get(event.span, self._top).start)
                asked.end = self._now
                asked.output = reply_message(event.reply) if self._with_content else None
                asked.attributes |= _usage(event.reply) | {"bakeoff.billed": event.billed}
            case ev.ToolCalled():
                call = event.call
                fields = {
                    "gen_ai.tool.name": call.name,
                    "gen_ai.tool.call.id": call.id,
                    "gen_ai.tool.type": "function",
                }
                span = self._open(
                    event, "execute_tool", call.name, fields | {"bakeoff.self_reported": call.self_reported}
                )
                span.input = arguments_of(call) if self._with_content else None
            case ev.ToolReturned() if called := self._spans.get(event.call):
                called.end, called.error = self._now, "tool_error" if event.failed else None
                called.output = clean_text(event.text) if self._with_content else None
            case ev.Noted(topic="retry" | "violation" | "unseen_tools" | "unseen_models"):
                holder = self._spans.get(event.call or event.span, self._top)
                holder.events.append(
                    (f"bakeoff.{event.topic}", self._now, {"bakeoff.text": self._text(event.text)})
                )

    def finish(self) -> list[Span]:
        trial, top, spans = self._traced.trial, self._top, list(self._spans.values())
        times = (each for span in spans for each in (span.start, span.end or 0))
        top.end = max((trial.seconds or 0) + (trial.waited or 0), self._now, *times)
        if trial.status != "ok":
            top.error, top.problem = trial.status, self._text(trial.problem)
        if self._with_content:
            top.input = text_message("user", self._traced.case.text(self._traced.case))
            top.output = None if trial.answer is None else text_message("assistant", trial.answer)
        for score in self._traced.scores.values():
            if score.state == "scored":
                top.attributes[f"bakeoff.score.{score.name}"] = (
                    score.label if score.value is None else score.value
                )
                top.events.append(("gen_ai.evaluation.result", top.end, self._evaluation(score)))
        ends = {top.id: top.end}
        for span in spans[1:]:
            span.end = ends[span.id] = max(
                ends[span.parent or top.id] if span.end is None else span.end, span.start
            )
        return spans

    def _open(self, event: ev.Event, operation: Operation, subject: str, attributes: Attributes) -> Span:
        parent, span_id = self._spans.get(event.span, self._top), self._traced.top.within(event.seq).span
        attributes = {"bakeoff.actor": event.actor} | attributes
        self._spans[event.seq] = span = Span(span_id, parent.id, operation, subject, self._now, attributes)
        return span

    def _chat(self, event: ev.Event, ref: str | None) -> Span:
        models = self._traced.contender.models
        likely = (models.get(event.actor), models.get(MAIN), *models.values())
        spec = next((each for each in likely if each and each.ref == ref), None)
        provider, colon, name = (ref or "").partition(":")
        model = name if colon else ref
        given = (
            spec.sampling.model_dump(include={"temperature", "top_p", "top_k", "max_tokens"}) if spec else {}
        )
        fields = {f"gen_ai.request.{key}": value for key, value in (given | {"model": model}).items()}
        return self._open(
            event, "chat", model or "", fields | {"gen_ai.provider.name": provider if colon else None}
        )

    def _prompt(self, call: ev.ModelCalled) -> str | None:
        """Rebuilds a call's prompt from that of the earlier call which it extends."""
        added = (_message(message_of(self._events[each], self._events)) for each in call.adds)
        self._prompts[call.seq] = messages = [*self._prompts.get(call.extends, ()), *added]
        del messages[_FIRST_MESSAGES : max(len(messages) - MOST_MESSAGES + _FIRST_MESSAGES, 0)]
        return _json(messages) if messages else None

    def _evaluation(self, score: Score) -> Attributes:
        return {
            "gen_ai.evaluation.name": score.name,
            "gen_ai.evaluation.score.value": score.value,
            "gen_ai.evaluation.score.label": score.label,
            "gen_ai.evaluation.explanation": self._text(score.reason),
        }

    def _text(self, text: str | None) -> str | None:
        """Reasons and problems quote answers, so they are content too."""
        return clean_text(text) if text and self._with_content else None


def _trial_attributes(traced: Traced) -> Attributes:
    """The top span's attributes. Totals get our own names, or backends would add them to the calls' figures."""
    trial, run = traced.trial, traced.run
    figures = ("case", "repeat", "status", "seconds", "tool_calls", "tokens_in", "tokens_out", "cost_usd")
    return {
        "gen_ai.agent.name": traced.contender.label,
        "gen_ai.agent.id": traced.contender.id,
        "bakeoff.agent": traced.contender.agent,
        "bakeoff.model": traced.contender.model,
        **{f"bakeoff.{name}": getattr(trial, name) for name in figures},
        **{f"bakeoff.label.{name}": value for name, value in traced.case.labels.items()},
        **({"bakeoff.run": run.id, "bakeoff.dataset": run.dataset, "bakeoff.tag": run.tag} if run else {}),
        "vcs.ref.head.revision": run and run.git_commit,
    }


def _usage(reply: Reply) -> Attributes:
    return {
        "gen_ai.usage.input_tokens": reply.usage.tokens_in,
        "gen_ai.usage.output_tokens": reply.usage.tokens_out,
        "gen_ai.usage.cache_read.input_tokens": reply.usage.tokens_cached,
        "gen_ai.response.finish_reasons": [finish_reason(reply)],
        "gen_ai.response.time_to_first_chunk": reply.first_token,
        "bakeoff.cost_usd": reply.usage.cost_usd,
    }


def clean_text(text: str) -> str:
    """Redacts secrets, and keeps only the start and the end of a long text."""
    text = encodable(redact(text))
    if (extra := len(text) - LONGEST_TEXT) <= 0:
        return text
    return f"{text[: LONGEST_TEXT // 2]}\n… {extra:,} characters left out …\n{text[-LONGEST_TEXT // 2 :]}"


def arguments_of(call: ToolCall) -> str:
    return clean_text(call.malformed or json.dumps(call.arguments, ensure_ascii=False))


def text_message(role: str, text: str) -> str:
    message = _message(Message(role="user", text=text)) | {"role": role}
    return _json([message | ({"finish_reason": "stop"} if role == "assistant" else {})])


def reply_message(reply: Reply) -> str:
    message = _message(Message(role="assistant", text=reply.text, calls=reply.calls))
    thinking = [{"type": "reasoning", "content": clean_text(reply.thinking)}] if reply.thinking else []
    return _json([message | {"parts": thinking + message["parts"], "finish_reason": finish_reason(reply)}])


def finish_reason(reply: Reply) -> str:
    return "length" if reply.cut else "tool_call" if reply.calls else "stop"


def _message(message: Message) -> dict[str, Any]:
    parts: list[dict[str, Any]] = []
    if message.role == "tool":
        parts.append(
            {"type": "tool_call_response", "id": message.call_id, "response": clean_text(message.text)}
        )
    elif message.text:
        parts.append({"type": "text", "content": clean_text(message.text)})
    for call in message.calls:
        written = arguments_of(call)
        whole = written == json.dumps(call.arguments, ensure_ascii=False)
        arguments = call.arguments if whole else written
        parts.append({"type": "tool_call", "id": call.id, "name": call.name, "arguments": arguments})
    return {"role": message.role, "parts": parts}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
