"""Events: the append-only record of a trial, whether it was run here or imported."""

from typing import Annotated, Literal

from pydantic import Field

from bakeoff.core.model import Channel, Message, Reply, ToolCall, ToolSpec
from bakeoff.core.plan import SubTask
from bakeoff.core.record import Record

ROOT = "agent"
"""The actor name of the top-level agent."""
USER = "user"


class BaseEvent(Record):
    seq: int
    """Position in the trial, from 1. Events refer to each other by it."""
    time: float | None = None
    """Seconds since the trial began."""
    span: int = 0
    """The `seq` of the innermost open SpanStarted; 0 at the top."""
    actor: str = ROOT
    recipient: str | None = None


class SpanStarted(BaseEvent):
    """`actor` hands a task to the sub-agent `recipient`."""

    kind: Literal["span_started"] = "span_started"
    text: str = ""


class SpanEnded(BaseEvent):
    """The sub-agent `actor` reports back. Its `span` is the one that ends."""

    kind: Literal["span_ended"] = "span_ended"
    text: str = ""


class Said(BaseEvent):
    """A message from `actor` to `recipient`: a turn's task, a person's reply, one agent to another."""

    kind: Literal["said"] = "said"
    text: str


class Prompted(BaseEvent):
    """A message sent to a model that is not recorded in any earlier event, such as a system prompt."""

    kind: Literal["prompted"] = "prompted"
    message: Message


class ModelCalled(BaseEvent):
    """A request to a model. Its messages are those of the call `extends`, followed by the events in `adds`.

    `transcript.prompt_of` puts them back together.
    """

    kind: Literal["model_called"] = "model_called"
    model: str | None = None
    extends: int | None = None
    adds: tuple[int, ...] = ()
    tools: tuple[ToolSpec, ...] | None = None
    """None means the same as in the call that it extends."""
    seed: int | None = None


class Streamed(BaseEvent):
    """Merged fragments of the reply to `call`, kept for their timing. ModelReplied holds the whole reply."""

    kind: Literal["streamed"] = "streamed"
    call: int
    channel: Channel
    text: str
    index: int = 0
    name: str = ""


class ModelReplied(BaseEvent):
    kind: Literal["model_replied"] = "model_replied"
    call: int | None = None
    """None where a log has the reply but not what the model was sent."""
    reply: Reply
    billed: bool = True
    """False for a model that simulates the environment, whose usage does not count as the agent's cost."""


class ToolCalled(BaseEvent):
    kind: Literal["tool_called"] = "tool_called"
    call: ToolCall


class ToolReturned(BaseEvent):
    kind: Literal["tool_returned"] = "tool_returned"
    call: int
    """The `seq` of the ToolCalled."""
    text: str
    failed: bool | None = False
    """Whether the tool could not run as asked. None if an imported log does not say."""
    seconds: float | None = None


NoteTopic = Literal[
    "waiting",
    "retry",
    "resumed",
    "text_tools",
    "dropped",
    "cached",
    "violation",
    "traceback",
    "output",
    "info",
    "setup",
    "unseen_tools",
    "unseen_models",
]
"""`setup` means that the agent cannot run as it is set up, which stops the run. The two `unseen_` topics mean that
part of the work was done by a remote agent or a program whose calls could not be recorded."""


class Noted(BaseEvent):
    """A remark by the engine or the agent. A `retry` note discards what `call` has streamed so far."""

    kind: Literal["noted"] = "noted"
    topic: NoteTopic
    text: str = ""
    call: int | None = None
    plan: tuple[SubTask, ...] = ()
    """The sub-tasks, if the note announces a plan."""


class Answered(BaseEvent):
    """The answer to a turn or, when not `final`, a draft that `actor` proposes."""

    kind: Literal["answered"] = "answered"
    text: str
    turn: int = 0
    final: bool = True


Event = Annotated[
    SpanStarted
    | SpanEnded
    | Said
    | Prompted
    | ModelCalled
    | Streamed
    | ModelReplied
    | ToolCalled
    | ToolReturned
    | Noted
    | Answered,
    Field(discriminator="kind"),
]
