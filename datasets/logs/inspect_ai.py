"""Inspect AI: an evaluation's log, with a trial for each sample and epoch."""

import math
import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field, JsonValue, StrictInt, model_validator

from bakeoff.core.case import AnswerType, Case
from bakeoff.core.errors import UserError
from bakeoff.core.json_values import map_strings
from bakeoff.core.model import ToolCall, Usage
from bakeoff.core.record import fingerprint
from bakeoff.core.score import Measure, Score
from bakeoff.core.secrets import is_secret
from bakeoff.core.text import one_line
from bakeoff.datasets.logs.endings import FINISHED, Ending
from bakeoff.datasets.logs.log import Log, Place, as_text, contender, hashed_id, is_swe_bench_id
from bakeoff.datasets.logs.script import Scope, Script, Step
from bakeoff.datasets.logs.shapes import Amount, Count, Moment, Shape, Text, dig, dig_text, flattened, summed

_ATTACHED = "attachment://"

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_LONGEST_LABEL = 60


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


class _Score(Shape):
    value: Any
    explanation: str | None = None


class _Limit(Shape):
    type: str


class _Sample(Shape):
    id: str | StrictInt
    epoch: Count = Field(ge=1)
    uuid: str | None = None
    input: str | list[Message]
    target: str | list[str] = ""
    choices: list[str] | None = None
    messages: list[Message]
    events: list[Event] = Field(default_factory=list)
    attachments: dict[str, str] = Field(default_factory=dict)
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    model_usage: dict[str, ModelUsage] = Field(default_factory=dict)
    total_time: Amount | None = None
    working_time: Amount | None = None
    error: dict[str, Any] | None = None
    limit: _Limit | None = None


class _Eval(Shape):
    task: str
    model: str
    run_id: str | None = None


class _Part(Shape):
    eval: _Eval
    sample: _Sample


def detect(value: Any) -> bool:
    return isinstance(dig(value, "eval"), dict) and "task" in value["eval"] and "version" in value


def split(value: Any, place: Place) -> Iterator[tuple[Any, Place]]:
    samples = dig(value, "samples")
    if not isinstance(samples, list) or not samples:
        raise UserError(f"{place} holds no samples. Inspect leaves them out with --no-log-samples.")
    for number, sample in enumerate(samples, 1):
        yield value | {"sample": sample}, place if len(samples) == 1 else place.within(f"sample {number}")


def read(value: Any, place: Place) -> Log:
    raw = value["sample"]
    if isinstance(attachments := dig(raw, "attachments"), dict):
        raw = raw | {name: attached(raw[name], attachments) for name in ("input", "messages") if name in raw}
    part = _Part.model_validate(value | {"sample": raw})
    sample, pool = part.sample, dig(raw, "events_data", "messages")
    reader = _events(sample, pool if isinstance(pool, list) else [])
    graded = [score.value for score in (sample.scores or {}).values()]
    verdict = graded[0] if len(graded) == 1 and isinstance(graded[0], str | bool) else None
    outcome = {"C": True, "I": False, True: True, False: False, None: None}.get(verdict)
    worked = sample.total_time if sample.working_time is None else sample.working_time
    trial = reader.script.trial(
        _ending(sample),
        answer=dig_text(raw, "output", "completion"),
        outcome=outcome,
        seconds=worked,
        waited=max(0, round(sample.total_time - worked, 3)) if sample.total_time and worked else None,
        **_spent(sample, reader),
    )
    scores, steps = dict(_scores(sample)), dig(value, "plan", "steps")
    solvers = [dig(step, "solver") for step in steps] if isinstance(steps, list) else None
    setup = (solvers, dig(value, "plan", "config", "temperature"), dig(value, "eval", "task_args"))
    several = "its samples have several scores, so none is the outcome. Compare by one of them with --score."
    return Log(
        # A sample keeps its uuid when the log is scored again, converted or retried.
        fingerprint=fingerprint(sample.uuid or (part.eval.run_id, raw["messages"]), sample.id, sample.epoch),
        case=_case(sample, part.eval.task),
        firm_task=True,
        contender=contender("inspect", part.eval.model, *setup),
        trial=trial.model_copy(update={"repeat": sample.epoch - 1}),
        scores=tuple(scores.values()),
        measures=tuple(scores),
        remarks=(several,) if len(graded) > 1 else (),
        config=[value["eval"], value.get("plan")],
    )


def _events(sample: _Sample, pool: list[Any]) -> Reader:
    reader = Reader(pool, sample.attachments)
    for event in sample.events:
        reader.take(event)
    reader.script.scope = Scope()
    # Messages lack sub-agents' work, times and tokens, so they only fill in what the events leave out.
    has_replies = bool(reader.script.steps)
    for message in sample.messages:
        if message.role == "assistant" and message.source != "input" and not has_replies:
            reader.reply(message)
        elif message.role == "tool" or not has_replies:
            reader.add_input(message)
    return reader


def _spent(sample: _Sample, reader: Reader) -> dict[str, Any]:
    """The sample's totals, less what its scorers spent."""
    totals = summed([spent.to_usage() for spent in sample.model_usage.values()])
    graded = {name: sum(getattr(usage, name) or 0 for usage in reader.grading) for name in totals}
    return {name: max(0, total - graded[name]) for name, total in totals.items()}


def _ending(sample: _Sample) -> Ending:
    if sample.error is not None:  # Inspect leaves these out of its figures too
        message = dig_text(sample.error, "message") or "an error"
        return Ending("error", f"The log says: {one_line(message, 300)}")
    if sample.limit:
        status: Any = {"context": "truncated", "operator": "failed"}.get(sample.limit.type, "limit")
        return Ending(status, f"Inspect stopped it at its {one_line(sample.limit.type, 40)} limit.")
    return FINISHED


def _case(sample: _Sample, task: str) -> Case:
    prompt = sample.input
    if not isinstance(prompt, str):
        prompt = "\n\n".join(each.content for each in prompt if each.role == "user")
    targets = [sample.target] if isinstance(sample.target, str) else sample.target
    expected = targets[0].strip() or None if len(targets) == 1 else None
    kind: AnswerType = "number" if re.fullmatch(r"-?\d[\d,]*(?:\.\d+)?", expected or "") else "text"
    labels = {
        name: str(label)
        for name, label in (sample.metadata or {}).items()
        if isinstance(label, str | int)
        and len(str(label)) <= _LONGEST_LABEL
        and not is_secret(name, str(label))
    }
    name = str(sample.id)
    return Case(
        id=name,
        # Inspect numbers the samples that have no id, and does so after any shuffling.
        task_id=name if is_swe_bench_id(name) else hashed_id(name, prompt, targets),
        prompt=prompt,
        expected=expected,
        answer_type="choice" if sample.choices else kind,
        choices=tuple(sample.choices or ()),
        labels=labels | {"task": task},
    )


def _scores(sample: _Sample) -> Iterator[tuple[Measure, Score]]:
    for scorer, score in (sample.scores or {}).items():
        values = score.value if isinstance(score.value, dict) else {"": score.value}
        for key, given in values.items():
            number = _GRADES.get(given) if isinstance(given, str) else given
            if isinstance(number, int | float) and abs(number) < 1e18 and math.isfinite(number):
                name = "_".join(re.findall(r"\w+", f"inspect {scorer} {key}"))
                unit: Any = "share" if isinstance(given, str | bool) else "number"
                reason = one_line(score.explanation or "", 500)
                yield (
                    Measure(name=name, unit=unit, summary="As Inspect scored it."),
                    Score(name=name, value=float(number), reason=reason, scorer="inspect"),
                )
