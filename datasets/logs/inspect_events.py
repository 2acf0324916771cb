"""Converts the messages and events of an Inspect AI sample to bakeoff's events."""

from typing import Any, Literal

from pydantic import Field, JsonValue, model_validator

from bakeoff.core.json_values import map_strings
from bakeoff.core.model import ToolCall, Usage
from bakeoff.datasets.logs.log import as_text
from bakeoff.datasets.logs.script import Scope, Script, Step
from bakeoff.datasets.logs.shapes import Amount, Count, Moment, Shape, Text, dig, dig_text, flattened

_ATTACHED = "attachment://"


class ModelUsage(Shape):
    input_tokens: Count
    output_tokens: Count
    total_tokens: Count = 0
    input_tokens_cache_read: Count | None = None
    input_tokens_cache_write: Count | None = None
    total_cost: Amount | None = None

    def to_usage(self) -> Usage:
        # Whether the input includes cached tokens depends on the provider and the version. The total tells.
        cached = (self.input_tokens_cache_read or 0) + (self.input_tokens_cache_write or 0)
        apart = self.total_tokens >= self.input_tokens + self.output_tokens + cached
        return Usage(
            tokens_in=self.input_tokens + cached * apart,
            tokens_out=self.output_tokens,
            tokens_cached=self.input_tokens_cache_read,
            cost_usd=self.total_cost,
        )


class _Call(Shape):
    id: str
    function: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)


class _Problem(Shape):
    message: str


class Message(Shape):
    role: Literal["system", "user", "assistant", "tool"]
    id: str | None = None
    source: str | None = None
    content: Text
    thinking: Text = ""
    tool_calls: list[_Call] | None = None
    tool_call_id: Any = None
    error: _Problem | None = None

    @model_validator(mode="before")
    @classmethod
    def _with_thinking(cls, message: Any) -> Any:
        if not isinstance(parts := dig(message, "content"), list):
            return message
        readable = [dig_text(part, "summary" if dig(part, "redacted") else "reasoning") for part in parts]
        return message | {"thinking": "\n".join(filter(None, readable))}


class _Choice(Shape):
    message: Message
    stop_reason: str | None = None


class _Output(Shape):
    choices: list[_Choice]
    usage: ModelUsage | None = None
    time: Amount | None = None


class Event(Shape):
    event: str
    timestamp: Moment | None = None
    completed: Moment | None = None
    span_id: str | None = None
    parent_id: str | None = None
    id: Any = None
    type: Any = None
    name: Any = None
    action: Any = None
    agent: Any = None
    input: Any = None
    input_refs: list[tuple[Count, Count]] | None = None
    output: Any = None
    result: Any = None
    error: Any = None
    working_time: Amount | None = None
    events: list["Event"] | None = None
    """Before there were spans, a tool's or a subtask's events were nested in it."""


def attached(value: Any, attachments: dict[str, str]) -> Any:
    """Replace references by their attachments. Inspect stores each long text once, as an attachment."""

    def resolve(text: str) -> str:
        return attachments.get(text[len(_ATTACHED) :], text) if text.startswith(_ATTACHED) else text

    return map_strings(value, resolve)


class Reader:
    def __init__(self, pool: list[Any], attachments: dict[str, str]) -> None:
        self.script = Script()
        self.grading: list[Usage] = []
        """What scorers' models spent, which is not the agent's."""
        self._pool, self._pooled, self._attachments = pool, 0, attachments
        self._scopes: dict[str | None, Scope | None] = {}
        """The scope of each of Inspect's span ids. It is None for a span inside a scorer."""
        self._agents: set[str] = set()
        self._scoring = False
        self._seen: set[object] = set()

    def take(self, event: Event) -> None:
        script, scope = self.script, self._scopes.get(event.span_id, Scope())
        if event.event == "step" and event.type == "scorer":
            self._scoring = event.action == "begin"
        elif event.event == "span_begin" and isinstance(event.id, str):
            self._scopes[event.id] = self._scope(event, self._scopes.get(event.parent_id, Scope()))
        elif scope is None or self._scoring:
            if event.event == "model" and (usage := _Output.model_validate(event.output).usage):
                self.grading.append(usage.to_usage())
        elif event.event == "span_end" and str(event.id) in self._agents:
            script.report(self._scopes[event.id] or scope)
        else:
            script.scope = scope
            script.at(event.timestamp)
            self._work(event)

    def _scope(self, event: Event, outer: Scope | None) -> Scope | None:
        if outer is None or event.type in ("scorer", "scorers"):
            return None
        # An agent span that opens before any model reply is the contender itself, not a sub-agent.
        if event.type != "agent" or not self.script.steps:
            return outer
        self._agents.add(event.id)
        self.script.scope = outer
        return self.script.delegate(as_text(event.name))

    def _work(self, event: Event) -> None:
        if event.event == "model":
            self._called(event)
        for inner in event.events or ():
            self.take(inner)
        if event.event == "tool" and (seq := self.script.unanswered.get(str(event.id))):
            # A hand-over is logged before the work that it starts, with the time at which that ends.
            self.script.at(None if event.agent else event.completed)
            result = attached(dig_text(event.error, "message") or event.result, self._attachments)
            text = as_text(flattened(result))
            self.script.returned(seq, text, event.error is not None, event.working_time)

    def _called(self, event: Event) -> None:
        for raw in self._inputs(event):
            if not isinstance(known := dig(raw, "id"), str) or known not in self._seen:
                self.add_input(Message.model_validate(attached(raw, self._attachments)))
        output = _Output.model_validate(attached(event.output, self._attachments))
        if event.error or not output.choices:
            self.script.noted(f"A model call failed: {as_text(event.error or 'no reply')}")
            return
        self.script.at(event.completed)
        step = self.reply(output.choices[0].message)
        step.usage, step.seconds = output.usage.to_usage() if output.usage else Usage(), output.time
        step.cut = output.choices[0].stop_reason in ("max_tokens", "model_length")

    def _inputs(self, event: Event) -> list[Any]:
        if event.input_refs is None:
            return event.input if isinstance(event.input, list) else []
        # The pool lists messages in the order of their first use, so only its end can hold new ones.
        start = self._pooled
        self._pooled = max([start, *(end for _, end in event.input_refs)])
        return [each for first, end in event.input_refs for each in self._pool[max(first, start) : end]]

    def reply(self, message: Message) -> Step:
        step = self.script.step(message.content, message.thinking)
        for call in message.tool_calls or ():
            self.script.call(ToolCall(id=call.id, name=call.function, arguments=call.arguments), step)
        return step

    def add_input(self, message: Message) -> None:
        """Record a message that a model was sent, unless an earlier call already included it."""
        if message.role == "tool":
            if seq := self.script.unanswered.get(str(message.tool_call_id)):
                text = message.error.message if message.error else message.content
                self.script.returned(seq, text, message.error is not None)
        elif (identity := message.id or (message.role, message.content)) not in self._seen:
            self._seen.add(identity)
            if message.role == "user" and not self.script.scope.span:
                self.script.said(message.content)
            elif message.role != "assistant" or message.source == "input":
                self.script.prompted(message.content, message.role)
