"""Encodes spans as OTLP requests, and samples traces as the standard variables ask. Needs the `tracing` extra."""

import base64
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from google.protobuf.json_format import MessageToDict, Parse, ParseError
from google.protobuf.message import DecodeError
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.sdk.util.instrumentation import InstrumentationScope

import bakeoff
from bakeoff.core.errors import UserError
from bakeoff.core.text import encodable
from bakeoff.engine.tracing.ids import TraceParent
from bakeoff.engine.tracing.spans import Attributes, Span, Traced, spans_of

_CHARACTERS_AT_ONCE = 1_000_000
"""The most attribute text in one request. It keeps requests below the 4 MB that collectors accept by default."""
_SAMPLERS = ("always_on", "always_off", "traceidratio")


class Encoder:
    def __init__(self, *, with_content: bool) -> None:
        self.with_content = with_content
        _check_sampler()
        self._sampler = TracerProvider(resource=Resource.get_empty(), shutdown_on_exit=False).sampler
        resource = Resource.create()
        if str(resource.attributes.get("service.name")).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": "bakeoff"}))
        self._resource, self._scope = resource, InstrumentationScope("bakeoff", bakeoff.__version__)

    def samples(self, trace_id: str, caller: TraceParent | None = None) -> bool:
        parent = trace.NonRecordingSpan(_context(caller, remote=True)) if caller else trace.INVALID_SPAN
        context = trace.set_span_in_context(parent, Context())
        decision = self._sampler.should_sample(context, int(trace_id, 16), "invoke_agent").decision
        return decision is Decision.RECORD_AND_SAMPLE

    def requests(
        self, trials: Iterable[Traced], extra: Callable[[Traced, Span], Attributes], *, as_json: bool
    ) -> Iterator[bytes]:
        write = _as_json if as_json else ExportTraceServiceRequest.SerializeToString
        batch: list[ReadableSpan] = []
        size = 0
        for traced in trials:
            began = round(traced.began.timestamp() * 1e6) * 1000
            for span in spans_of(traced, with_content=self.with_content):
                attributes = _without_none(
                    {"gen_ai.operation.name": span.operation} | span.attributes | extra(traced, span)
                )
                batch.append(self._readable(traced.top, began, span, attributes))
                size += sum(len(name) + len(str(value)) for name, value in attributes.items())
                if size > _CHARACTERS_AT_ONCE:
                    yield write(encode_spans(batch))
                    batch, size = [], 0
        if batch:
            yield write(encode_spans(batch))

    @staticmethod
    def rejection(reply: bytes) -> str | None:
        """The collector's message if it rejected some spans, which it can do with status 200."""
        response = ExportTraceServiceResponse()
        try:
            if reply.startswith(b"{"):
                Parse(reply, response, ignore_unknown_fields=True)
            else:
                response.ParseFromString(reply)
        except (DecodeError, ParseError, ValueError):
            return None
        count, cause = response.partial_success.rejected_spans, response.partial_success.error_message
        return f"{count} spans were rejected: {cause}" if count else None

    def _readable(self, top: TraceParent, began: int, span: Span, attributes: Attributes) -> ReadableSpan:
        def moment(seconds: float) -> int:
            return min(max(began + round(seconds * 1e9), 0), 2**63)

        failure = trace.Status(trace.StatusCode.ERROR, span.problem or span.error)
        return ReadableSpan(
            encodable(f"{span.operation} {span.subject}".strip()),
            _context(top._replace(span=span.id)),
            _context(top._replace(span=span.parent)) if span.parent else None,
            self._resource,
            attributes | _without_none({"error.type": span.error}),
            [Event(name, _without_none(fields), moment(at)) for name, at, fields in span.events],
            kind=trace.SpanKind.CLIENT if span.operation == "chat" else trace.SpanKind.INTERNAL,
            status=failure if span.error else trace.Status(),
            start_time=moment(span.start),
            end_time=moment(span.end or span.start),
            instrumentation_scope=self._scope,
        )


def _check_sampler() -> None:
    """Refuses a mistaken sampler setting, which the SDK would treat as "send everything"."""
    name = (os.environ.get("OTEL_TRACES_SAMPLER") or "always_on").lower().removeprefix("parentbased_")
    if name not in _SAMPLERS:
        raise UserError(
            f"OTEL_TRACES_SAMPLER is one of {', '.join(_SAMPLERS)}, each also after parentbased_."
        )
    try:
        share = float(os.environ.get("OTEL_TRACES_SAMPLER_ARG") or 1)
    except ValueError:
        share = math.nan
    if name == "traceidratio" and not 0 <= share <= 1:
        raise UserError(
            "OTEL_TRACES_SAMPLER_ARG is the share of trials to trace. Give it from 0 to 1, as in 0.25."
        )


def _context(span: TraceParent, *, remote: bool = False) -> trace.SpanContext:
    return trace.SpanContext(int(span.trace, 16), int(span.span, 16), remote, trace.TraceFlags(span.sampled))


def _without_none(attributes: Attributes) -> Attributes:
    given = ((name, value) for name, value in attributes.items() if value is not None)
    return {name: encodable(value) if isinstance(value, str) else value for name, value in given}


def _as_json(request: ExportTraceServiceRequest) -> bytes:
    """OTLP's JSON departs from protobuf's in two ways: ids are hex, and enums are numbers."""
    fields: dict[str, Any] = MessageToDict(request, use_integers_for_enums=True)
    scopes = (scope for resource in fields["resourceSpans"] for scope in resource["scopeSpans"])
    for span in (span for scope in scopes for span in scope["spans"]):
        for key in span.keys() & {"traceId", "spanId", "parentSpanId"}:
            span[key] = base64.b64decode(span[key]).hex()
    return json.dumps(fields).encode()
