"""OpenTelemetry spans as JSON. This module sorts a file's spans into attempts, and `trace` reads each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from bakeoff.core.errors import UserError
from bakeoff.core.record import fingerprint
from bakeoff.datasets.logs.log import Place
from bakeoff.datasets.logs.messages import LoggedMessage
from bakeoff.datasets.logs.otlp.spans import Span, is_printed, spans_in
from bakeoff.datasets.logs.otlp.trace import read
from bakeoff.datasets.logs.shapes import dig

__all__ = ["detect", "read", "split"]


def detect(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return dig(first, "resourceSpans") is not None or is_printed(first)


def split(values: list[Any], place: Place) -> Iterator[tuple[Any, Place]]:
    """`values` are all the file's requests, because a trace's spans are written as each of them ends."""
    requests = (each for value in values for each in (value if isinstance(value, list) else [value]))
    # An exporter that tries again sends spans twice.
    spans = {(span.trace, span.id): span for request in requests for span in spans_in(request)}
    traces: defaultdict[str, list[Span]] = defaultdict(list)
    for span in spans.values():
        traces[span.trace].append(span)
    attempts = [trace for trace in traces.values() if any(span.kind for span in trace)]
    if not attempts:
        raise UserError(
            f"{place} has no span of an agent, a model or a tool. "
            "They need the attributes of the GenAI or the OpenInference conventions."
        )
    lone = [trace[0] for trace in attempts if len(trace) == 1 and trace[0].kind == "model"]
    attempts = [trace for trace in attempts if len(trace) > 1 or trace[0].kind != "model"]
    attempts += _conversations(_not_seen_twice(lone, attempts))
    for trace in sorted(attempts, key=lambda trace: min(span.start for span in trace)):
        yield trace, place.within(f"trace {trace[0].trace[:32]}")


def _not_seen_twice(lone: Sequence[Span], traces: Sequence[list[Span]]) -> list[Span]:
    """Where a framework and its client are both instrumented, the client may repeat each call as its own trace."""

    def tokens(span: Span) -> object:
        return span.usage.tokens_in, span.usage.tokens_out

    calls: defaultdict[object, list[Span]] = defaultdict(list)
    for span in (span for trace in traces for span in trace if lone and span.kind == "model"):
        calls[tokens(span)].append(span)
    return [
        span
        for span in lone
        if not any(
            other.source != span.source and other.start <= span.start and span.end <= other.end
            for other in calls[tokens(span)]
        )
    ]


def _conversations(calls: Sequence[Span]) -> list[list[Span]]:
    """With only the client instrumented, each call is a trace. Join those whose prompt continues an earlier one."""

    def key(messages: Sequence[LoggedMessage]) -> str:
        return fingerprint([(each.role, each.content, [call.id for call in each.calls]) for each in messages])

    conversations: list[list[Span]] = []
    by_history: defaultdict[str, list[list[Span]]] = defaultdict(list)
    for call in sorted(calls, key=lambda span: span.start):
        try:
            prompt, reply = call.prompt, call.reply
        except ValidationError:  # `read` says what is wrong, and refuses only this call
            prompt, reply = [], None
        end = max((place for place, each in enumerate(prompt, 1) if each.role == "assistant"), default=0)
        if earlier := by_history[key(prompt[:end])]:
            own = earlier.pop(0)
        else:
            conversations.append(own := [])
        own.append(call)
        if reply:
            by_history[key([*prompt, reply])].append(own)
    return conversations
