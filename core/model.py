"""The interface to every model: it takes a request, streams fragments, and returns a reply."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal, Protocol

from pydantic import Field, JsonValue, ValidationError, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import PydanticCustomError

from bakeoff.core.record import Record
from bakeoff.core.speed import Speed


def _read_thinking(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value.strip().lower() if isinstance(value, str) else value)
    except ValidationError:
        hint = ". To compare several, give --vary thinking=on,off" * ("," in str(value))
        raise PydanticCustomError("thinking", f"It should be on, off, low, medium or high{hint}") from None


Thinking = Annotated[bool | Literal["low", "medium", "high"], WrapValidator(_read_thinking)]


class Sampling(Record):
    """None leaves a setting to the provider."""

    temperature: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    top_p: float | None = Field(default=None, gt=0, le=1)
    top_k: int | None = Field(default=None, ge=1)
    max_tokens: int | None = Field(default=None, ge=1)
    context: int | None = Field(default=None, ge=1)
    """The context window in tokens. A server that has no such setting is only assumed to have this size."""
    thinking: Thinking | None = None
    """On, off, or on with a level of effort."""

    def shown(self) -> dict[str, str]:
        """The settings that have a value, written as their flags take them."""
        return {name: setting_text(value) for name, value in self if value is not None}

    def dropped_from(self, asked: "Sampling") -> list[str]:
        """The settings in `asked` that these settings, the ones really sent, do not follow."""
        names = [name for name, value in asked if value is not None and getattr(self, name) is None]
        if asked.thinking is False and "thinking" not in names and self.thinking:
            names.append("thinking")
        return names


def setting_text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


class Endpoint(Record):
    """A server that an experiment names. Only the name of the variable that holds its key is kept."""

    protocol: Literal["openai", "responses", "ollama", "anthropic"] = "openai"
    url: str | tuple[str, ...] = Field(min_length=1)
    """Several URLs are replicas, and calls are spread over them."""
    key_env: str | None = None
    concurrency: int | None = Field(default=None, ge=1)
    """Calls at once, for each URL."""


class ModelSpec(Record):
    provider: str
    name: str
    sampling: Sampling = Field(default_factory=Sampling)
    digest: str | None = None
    """Identifies the weights, if the provider reports it."""

    @property
    def ref(self) -> str:
        return f"{self.provider}:{self.name}"


class ToolSpec(Record):
    name: str
    description: str
    parameters: dict[str, JsonValue]
    """A JSON Schema of type object."""


class ToolCall(Record):
    id: str
    name: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    recovered: bool = False
    """The model wrote the call as text instead of using the provider's tool calling."""
    self_reported: bool = False
    """A remote agent says that it made the call. Nothing here saw it run."""
    malformed: str | None = None
    """The raw arguments, when they were not a JSON object. Such a call is answered with an error."""


class Thought(Record):
    """The thinking behind an earlier reply, for the servers that want it back."""

    text: str
    native: JsonValue = None
    """The same in the server's own form, such as signed blocks. Only the client that read it understands it."""


class Message(Record):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str | None = None
    """For a tool message: the call that it answers."""
    thought: Thought | None = Field(default=None, exclude=True)
    """For an assistant message. The connected model adds it just before sending, and it is never stored."""


class Usage(Record):
    """Unknown is None, never 0."""

    tokens_in: int | None = None
    """Includes `tokens_cached` and `tokens_stored`."""
    tokens_out: int | None = None
    """Includes `tokens_thinking`."""
    tokens_thinking: int | None = None
    tokens_cached: int | None = None
    tokens_stored: int | None = None
    """Written to the provider's prompt cache, which can cost extra."""
    cost_usd: float | None = None


class Request(Record):
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    require_tool: bool = False
    """Ask the server to force a tool call. Some ignore it."""
    json_schema: dict[str, JsonValue] | None = None
    """Constrain the reply to this schema, if the server can."""
    stop: tuple[str, ...] = ()
    seed: int | None = None


class Reply(Record):
    text: str = ""
    """Without thinking, and without the text of recovered calls."""
    thinking: str = ""
    native_thought: JsonValue = Field(default=None, exclude=True)
    """See `Thought.native`. Only the cache of replies stores it."""
    calls: tuple[ToolCall, ...] = ()
    """Always empty when the reply was cut."""
    finish: Literal["stop", "length", "repetition"] = "stop"
    usage: Usage = Field(default_factory=Usage)
    seconds: float | None = None
    """Working time of the try that succeeded."""
    first_token: float | None = None
    """Seconds of that working time until the first fragment."""
    server_wait: float = 0.0
    """Time that the server says it spent loading the model or queueing. `seconds` and `first_token` exclude it."""
    speed: Speed | None = None
    cached: bool = False
    """It came from the cache. Its usage is that of the first call, and it has no times."""

    @property
    def cut(self) -> bool:
        return self.finish != "stop"


Channel = Literal["thinking", "text", "tool"]


@dataclass(slots=True)
class Fragment:
    """A piece of the reply. On the tool channel, `text` is a piece of call number `index`'s arguments."""

    channel: Channel
    text: str
    index: int = 0
    name: str = ""


@dataclass(slots=True)
class Notice:
    """A status update during a call.

    waiting: the call is waiting for a free slot.
    retry: the call will be tried again. Discard the fragments so far, which took `lost` seconds.
    resumed: the wait for a slot or a retry is over.
    text_tools: the tools are described in the prompt, and `text` is what was added to it.
    dropped: the call was made without something that was asked for, which `text` names.
    cached: the reply is a stored one, which took `saved` seconds to generate.
    """

    kind: Literal["waiting", "retry", "resumed", "text_tools", "dropped", "cached"]
    text: str = ""
    lost: float = 0.0
    saved: float = 0.0


Emit = Callable[[Fragment | Notice], None]


class Model(Protocol):
    @property
    def spec(self) -> ModelSpec:
        """The model with its digest, and with the settings that are really sent."""

    @property
    def context(self) -> int | None:
        """The context window in tokens: from the setting, or else the provider, or else a built-in table."""

    @property
    def concurrency(self) -> int:
        """How many calls its servers are sent at once."""

    @property
    def evicts(self) -> bool:
        """Whether using it may unload another model of the same provider."""

    async def stream(self, request: Request, emit: Emit) -> Reply:
        """Raises ContextOverflow, or ProviderError once retries are used up."""
