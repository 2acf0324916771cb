"""Reads the spans of OTLP JSON, and what the GenAI and OpenInference conventions say in their attributes."""

import json
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from bakeoff.core.model import ToolCall, Usage
from bakeoff.datasets.logs.messages import LoggedMessage, Messages, langchain_message, merged, result_text
from bakeoff.datasets.logs.shapes import Amount, ChatCall, Count, Moment, Shape, dig, dig_text

Kind = Literal["agent", "model", "tool"]
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("invoke_agent", "AGENT"), "agent"),
    **dict.fromkeys(("chat", "text_completion", "generate_content", "LLM"), "model"),
    **dict.fromkeys(("execute_tool", "TOOL"), "tool"),
}
_Nanoseconds = Annotated[int, Field(ge=0, le=7 * 10**18)]


def _value(given: Any) -> Any:
    """An OTLP value as plain JSON. Whole numbers are written as text."""
    kind, value = next(iter(given.items()), ("", None)) if isinstance(given, dict) else ("", None)
    if kind == "arrayValue":
        return [_value(each) for each in _listed(dig(value, "values"))]
    if kind == "kvlistValue":
        return _attributes(dig(value, "values"))
    return int(value) if kind == "intValue" and isinstance(value, str) else value


def _listed(given: Any) -> list[Any]:
    if not isinstance(given, list | None):
        raise ValueError("it should be a list")
    return given or []


def _attributes(pairs: Any) -> dict[str, Any]:
    return {str(dig(pair, "key")): _value(dig(pair, "value")) for pair in _listed(pairs)}


_Attributes = Annotated[dict[str, Any], BeforeValidator(_attributes)]


class _Status(Shape):
    code: int | str = 0
    message: str = ""


class _Usage(Shape):
    tokens_in: Count | None
    tokens_out: Count | None
    tokens_cached: Count | None
    cost_usd: Amount | None


class Span(Shape):
    trace: str = Field(alias="traceId")
    id: str = Field(alias="spanId")
    parent: str | None = Field(None, alias="parentSpanId")
    name: str = ""
    start: _Nanoseconds = Field(alias="startTimeUnixNano")
    end: _Nanoseconds = Field(alias="endTimeUnixNano")
    attributes: _Attributes = Field(default_factory=dict)
    dropped: int = Field(0, alias="droppedAttributesCount")
    status: _Status = Field(default_factory=_Status)
    service: str = ""
    library: str = ""

    def get(self, *names: str) -> Any:
        return next((self.attributes[name] for name in names if self.attributes.get(name) is not None), None)

    def text(self, *names: str) -> str:
        return result_text(self.get(*names))

    @cached_property
    def kind(self) -> Kind | None:
        names = [self.text("gen_ai.operation.name"), self.text("openinference.span.kind")]
        if not any(names) and self.get("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"):
            return "model"
        if self.name.startswith("handoff") and not self.get("gen_ai.tool.name", "tool.name"):
            return None  # OpenAI's agents hand off by a tool call, which the model's span already has
        return _KINDS.get(names[0]) or _KINDS.get(names[1])

    @property
    def failed(self) -> bool | None:
        """Most libraries leave the status of a span that went well unset, which says nothing."""
        codes = {1: False, "STATUS_CODE_OK": False, 2: True, "STATUS_CODE_ERROR": True}
        return codes.get(self.status.code)

    @property
    def source(self) -> str:
        """What tells the spans of two libraries apart. A printed span names none, but each has its own attributes."""
        return self.library or " ".join(sorted({name.partition(".")[0] for name in self.attributes}))

    @property
    def seconds(self) -> float:
        return max(0, self.end - self.start) / 1e9

    @property
    def agent(self) -> str:
        return self.text("gen_ai.agent.name", "agent.name") or self.name or "agent"

    @property
    def model(self) -> str:
        return self.text("gen_ai.request.model", "llm.model_name", "gen_ai.response.model")

    @cached_property
    def usage(self) -> Usage:
        prefix, other = "gen_ai.usage.", "llm.token_count."
        checked = _Usage(
            tokens_in=self.get(f"{prefix}input_tokens", f"{prefix}prompt_tokens", f"{other}prompt"),
            tokens_out=self.get(f"{prefix}output_tokens", f"{prefix}completion_tokens", f"{other}completion"),
            tokens_cached=self.get(f"{prefix}cache_read.input_tokens", f"{other}prompt_details.cache_read"),
            cost_usd=self.get("bakeoff.cost_usd", "llm.cost.total", "operation.cost"),
        )
        return Usage(**dict(checked))

    @cached_property
    def prompt(self) -> list[LoggedMessage]:
        given = self.get("gen_ai.system_instructions")
        parts = _parsed(given) if isinstance(_parsed(given), list) else given
        system = [{"role": "system", "parts": parts}] if parts else []
        return Messages.model_validate({"messages": [*system, *self._messages("input")]}).joined()

    @cached_property
    def reply(self) -> LoggedMessage | None:
        written = Messages.model_validate({"messages": self._messages("output")}).messages
        replies = [each for each in written if each.role == "assistant"]
        # An agent's output may list all its replies, while a model's one reply may come in several messages.
        return (merged(replies) if self.kind == "model" else replies[-1]) if replies else None

    @property
    def cut(self) -> bool:
        reasons = self.text("gen_ai.response.finish_reasons", "llm.finish_reason")
        return "length" in reasons or "max_tokens" in reasons

    @property
    def call(self) -> ToolCall:
        arguments = self.text("gen_ai.tool.call.arguments", "input.value")
        # OpenLLMetry records all that LangChain's callback was given.
        if dig(given := _parsed(arguments), "input_str") is not None and "kwargs" in given:
            arguments = result_text(given.get("inputs") or given["input_str"])
        function = {"name": self.text("gen_ai.tool.name", "tool.name") or self.name, "arguments": arguments}
        call_id = self.text("gen_ai.tool.call.id", "tool.id") or dig_text(self._tool_message, "tool_call_id")
        return ChatCall.model_validate({"id": call_id, "function": function}).to_tool_call()

    @property
    def result(self) -> tuple[str, bool | None]:
        if message := self._tool_message:
            return result_text(message.get("content")), message.get("status") == "error" or self.failed
        return self.text("gen_ai.tool.call.result", "output.value") or self.status.message, self.failed

    @cached_property
    def _tool_message(self) -> dict[str, Any]:
        """The message that LangChain wraps a tool's result in."""
        output = _parsed(self.get("gen_ai.tool.call.result", "output.value"))
        message = langchain_message(output) or langchain_message(dig(output, "output"))
        return message if "tool_call_id" in message else {}

    def _messages(self, side: str) -> list[Any]:
        if isinstance(messages := _parsed(self.get(f"gen_ai.{side}.messages")), list):
            return messages
        return [
            {
                "role": "user" if side == "input" else "assistant",
                **message,
                "parts": _numbered(message, "contents", "message_content"),
                "tool_calls": [
                    {"id": call.get("id"), "function": _under(call, "function.")}
                    for call in _numbered(message, "tool_calls", "tool_call")
                ],
            }
            for message in _numbered(self.attributes, f"llm.{side}_messages", "message")
        ]


def _parsed(value: Any) -> Any:
    """The JSON in an attribute. None if it is none, or if the library's limit on length cut it off."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


def _under(attributes: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in attributes.items() if name.startswith(prefix)}


def _numbered(attributes: dict[str, Any], plural: str, singular: str) -> list[dict[str, Any]]:
    """A list that OpenInference has flattened to names such as `PLURAL.0.SINGULAR.role`."""
    items: dict[int, dict[str, Any]] = {}
    for name, value in _under(attributes, f"{plural}.").items():
        number, found, field = name.partition(f".{singular}.")
        if found and number.isdecimal() and len(number) < 10:
            items.setdefault(int(number), {})[field] = value
    return [items[number] for number in sorted(items)]


class _Resource(Shape):
    attributes: _Attributes = Field(default_factory=dict)


class _ScopeSpans(Shape):
    scope: Any = None
    spans: list[Span] = Field(default_factory=list)


class _ResourceSpans(Shape):
    resource: _Resource = Field(default_factory=_Resource)
    scopes: list[_ScopeSpans] = Field(default_factory=list, alias="scopeSpans")


class _Request(Shape):
    resources: list[_ResourceSpans] = Field(alias="resourceSpans")


class _Ids(Shape):
    trace_id: str
    span_id: str


class _PrintedSpan(Shape):
    """A span as Python's ConsoleSpanExporter writes it."""

    name: str
    context: _Ids
    parent_id: str | None = None
    start_time: Moment
    end_time: Moment
    attributes: dict[str, Any]
    status: Any = None
    resource: Any = None

    def to_span(self) -> Span:
        code, message = (dig_text(self.status, name) or "" for name in ("status_code", "description"))
        return Span.model_construct(
            trace=self.context.trace_id.removeprefix("0x"),
            id=self.context.span_id.removeprefix("0x"),
            parent=self.parent_id and self.parent_id.removeprefix("0x"),
            name=self.name,
            start=round(self.start_time * 1e6) * 1000,
            end=round(self.end_time * 1e6) * 1000,
            attributes=self.attributes,
            status=_Status(code=f"STATUS_CODE_{code}", message=message),
            service=_service(dig(self.resource, "attributes")),
        )


def is_printed(value: Any) -> bool:
    return dig(value, "context", "span_id") is not None


def _service(attributes: Any) -> str:
    name = dig_text(attributes, "service.name") or ""
    return "" if name.startswith("unknown_service") else name


def spans_in(request: Any) -> list[Span]:
    if is_printed(request):
        return [_PrintedSpan.model_validate(request).to_span()]
    spans = []
    for resource in _Request.model_validate(request).resources:
        for scope in resource.scopes:
            for span in scope.spans:
                span.service = _service(resource.resource.attributes)
                span.library = dig_text(scope.scope, "name") or ""
                spans.append(span)
    return spans
