"""OpenHands: a list of events, bare or as the `history` of a line of evaluation output."""

from typing import Any, Literal, Self

from pydantic import Field, JsonValue, StrictBool, StrictInt, field_validator, model_validator

from bakeoff.core.model import ToolCall, Usage
from bakeoff.core.record import fingerprint
from bakeoff.datasets.logs.endings import FINISHED, UNFINISHED, Ending, command_result, ended_by
from bakeoff.datasets.logs.log import Log, Place, as_text, contender
from bakeoff.datasets.logs.script import Scope, Script, Step
from bakeoff.datasets.logs.shapes import (
    Amount,
    ChatMessage,
    ChatResponse,
    Count,
    Moment,
    Shape,
    Text,
    dig,
    dig_text,
)

_NO_STEPS = ("change_agent_state", "recall", "null", "condensation_request")
_NO_ARGUMENTS = ("thought", "confirmation_state", "impl_source", "translated_ipython_code", "hidden")


class _Tokens(Shape):
    prompt_tokens: Count
    completion_tokens: Count


class _Metrics(Shape):
    """Running totals."""

    accumulated_cost: Amount | None = None
    accumulated_token_usage: _Tokens | None = None

    @property
    def totals(self) -> dict[str, Any]:
        tokens = self.accumulated_token_usage
        totals = {"tokens_in": tokens.prompt_tokens, "tokens_out": tokens.completion_tokens} if tokens else {}
        return totals | ({} if self.accumulated_cost is None else {"cost_usd": self.accumulated_cost})


class _CallMetadata(Shape):
    function_name: str
    tool_call_id: str
    model_response: ChatResponse = Field(default_factory=ChatResponse)
    total_calls_in_response: Count = 1


class _Event(Shape):
    id: StrictInt | None = None
    timestamp: Moment | None = None
    source: Literal["agent", "user", "environment"] | None = None
    action: str | None = None
    args: dict[str, JsonValue] = Field(default_factory=dict)
    observation: str | None = None
    cause: StrictInt | None = None
    content: Text = ""
    message: Text = ""
    extras: dict[str, Any] = Field(default_factory=dict)
    tool_call_metadata: _CallMetadata | None = None
    llm_metrics: _Metrics | None = None

    @model_validator(mode="after")
    def _has_action_or_observation(self) -> Self:
        if not (self.action or self.observation) or (self.action not in (None, "null") and not self.source):
            raise ValueError("an event needs an observation, or an action and its source")
        return self


class _Report(Shape):
    resolved: StrictBool | None = None


class _Output(Shape):
    history: list[_Event] | None
    instance_id: str | StrictInt | None = None
    instruction: Text = ""
    error: str | None = None
    metrics: _Metrics | None = None
    report: _Report | None = None

    @field_validator("history", mode="before")
    @classmethod
    def _unpaired(cls, history: Any) -> Any:
        """Flatten the history of early versions, which lists pairs of action and observation."""
        if isinstance(history, list) and all(isinstance(pair, list) for pair in history):
            return [event for pair in history for event in pair]
        return history


def detect(value: Any) -> bool:
    if isinstance(value, dict):
        if "history" not in value or "trajectory" in value:
            return False
        return ("instance_id" in value and "test_result" in value) or _are_events(value["history"])
    return _are_events(value)


def _are_events(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and "source" in first and ("action" in first or "observation" in first)


def read(value: Any, place: Place) -> Log:
    whole = {"history": value} if isinstance(value, list) else value
    output, reader = _Output.model_validate(whole), _Reader()
    for event in output.history or ():
        reader.take(event)
    stated_id = None if output.instance_id is None else str(output.instance_id)
    case, firm = place.task(output.instruction or reader.task, stated_id)
    trial = reader.script.trial(
        ended_by(output.error) if output.error else reader.ending,
        outcome=output.report.resolved if output.report else None,
        patch=dig_text(whole, "test_result", "git_patch") or dig_text(whole, "git_patch"),
        **(reader.totals | (output.metrics.totals if output.metrics else {})),
    )
    if not output.history:
        trial = trial.model_copy(update={"model_calls": None, "tool_calls": None})
    return Log(
        fingerprint=fingerprint(whole["history"] or whole),
        case=case,
        firm_task=firm,
        contender=contender(
            "openhands",
            dig_text(whole, "metadata", "llm_config", "model") or reader.model,
            dig_text(whole, "metadata", "agent_class"),
            dig(whole, "metadata", "llm_config", "temperature"),
        ),
        trial=trial,
        config=whole.get("metadata"),
    )


class _Reader:
    def __init__(self) -> None:
        self.script = Script()
        self.task = ""
        self.model: str | None = None
        self.ending: Ending = UNFINISHED
        self.totals: dict[str, Any] = {}
        self._charged: dict[str, Any] = {}
        self._calls: dict[int | None, int] = {}
        self._outer: list[Scope] = []
        self._shared: tuple[str, Step] | None = None
        """The id and step of the latest reply, if it made several tool calls. Each is logged as its own action."""

    def take(self, event: _Event) -> None:
        self.script.at(event.timestamp)
        for name, total in (event.llm_metrics.totals if event.llm_metrics else {}).items():
            self.totals[name] = max(total, self.totals.get(name, 0))
        text = as_text(event.args.get("content") or event.message)
        if event.action is None:
            self._observed(event)
        elif event.action == "system":
            self.script.prompted(text)
        elif event.action == "condensation":
            self.script.noted(f"The history was condensed. {event.args.get('summary') or ''}".strip())
        elif event.action in _NO_STEPS:
            return
        elif event.source == "agent":
            self._acted(event, event.action, text)
        elif event.action == "message":
            self.task = self.task or text
            self.script.said(text)
        else:
            self.script.noted(f"The {event.source}: {event.message or event.action}")

    def _acted(self, event: _Event, action: str, text: str) -> None:
        asked, thought = event.tool_call_metadata, as_text(event.args.get("thought") or "")
        message = asked.model_response.message if asked else ChatMessage()
        step = self._step(asked, message)
        self.ending = FINISHED if action in ("finish", "message") and not self._outer else UNFINISHED
        if action == "think":
            step.thinking = f"{step.thinking}\n{thought}"
        elif action == "message":
            step.text = text
        elif action == "finish":
            final = event.args.get("final_thought") or dig(event.args, "outputs", "content") or ""
            step.text = "\n\n".join(dict.fromkeys(filter(None, (thought, as_text(final)))))
        else:
            step.text = step.text or thought
            self._calls[event.id] = self.script.call(_call(event, action, message), step)
        if action == "delegate":
            self._outer.append(self.script.scope)
            name = dig_text(event.args, "agent") or "delegate"
            self.script.scope = self.script.delegate(name, as_text(event.args.get("inputs") or ""))

    def _step(self, asked: _CallMetadata | None, message: ChatMessage) -> Step:
        reply = asked.model_response.id if asked and asked.total_calls_in_response > 1 else None
        if self._shared and self._shared[0] == reply:
            return self._shared[1]
        spent = {name: total - self._charged.get(name, 0) for name, total in self.totals.items()}
        self._charged = dict(self.totals)
        step = self.script.step(thinking=message.reasoning_content, usage=Usage(**spent))
        self._shared = (reply, step) if reply else None
        self.model = self.model or (asked.model_response.model if asked else None)
        return step

    def _observed(self, event: _Event) -> None:
        if event.observation == "delegate" and self._outer:
            self.script.report(self.script.scope, event.content)
            self.script.scope = self._outer.pop()
        if event.observation == "agent_state_changed":
            if event.extras.get("agent_state") == "error":
                self.ending = ended_by(dig_text(event.extras, "reason") or "an error")
        elif event.cause is not None and event.cause in self._calls:
            self.script.returned(self._calls.pop(event.cause), *_result(event))
        elif event.observation == "error":
            self.script.noted(event.content, "violation")
        elif event.observation not in ("recall", "null", "think", "delegate"):
            self.script.noted(event.content)


def _call(event: _Event, action: str, message: ChatMessage) -> ToolCall:
    """The tool call as the model made it if the log has that, or else as OpenHands parsed it."""
    asked = event.tool_call_metadata
    if asked and (made := next((call for call in message.calls if call.id == asked.tool_call_id), None)):
        return made
    arguments = {name: value for name, value in event.args.items() if name not in _NO_ARGUMENTS}
    return ToolCall(id="", name=asked.function_name if asked else action, arguments=arguments)


def _result(event: _Event) -> tuple[str, bool | None]:
    if event.observation == "run":
        codes = (dig(event.extras, "metadata", "exit_code"), event.extras.get("exit_code"))
        return command_result(event.content, next((code for code in codes if type(code) is int), None))
    if event.observation in ("error", "user_rejected") or event.extras.get("error") is True:
        return event.content, True
    is_editor = event.observation in ("read", "edit", "write")
    return event.content, event.content.startswith("ERROR:") if is_editor else None
