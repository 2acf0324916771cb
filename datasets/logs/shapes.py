"""The pydantic types that the log formats share. A log with a value of the wrong type is refused."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, StrictStr

from bakeoff.core.model import ToolCall, Usage

_YEAR_2200 = 7.3e9


class Shape(BaseModel):
    """The base of a record in a log. Unknown fields are ignored, because the formats keep gaining fields."""

    model_config = ConfigDict(extra="ignore", defer_build=True)


def flattened(content: Any) -> Any:
    if not isinstance(content, list):
        return "" if content is None else content
    parts = [_part(part) for part in content]
    return "\n".join(filter(None, parts)) if all(isinstance(part, str) for part in parts) else content


def _part(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    kind = part.get("type", "text")
    if kind in ("reasoning", "thinking", "redacted_thinking"):
        return ""
    if kind in ("text", "input_text", "output_text"):
        return part.get("text")
    return f"[{kind}]" if isinstance(kind, str) else None


def _seconds(stamp: Any) -> float:
    if not isinstance(stamp, str):
        raise ValueError("it should be a date and time")
    try:
        moment = datetime.fromisoformat(stamp)
    except ValueError:
        raise ValueError("it should be an ISO 8601 date and time") from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


Text = Annotated[StrictStr, BeforeValidator(flattened)]
"""A message's content, read from null, text or a list of parts. An image becomes `[image]`."""
Count = Annotated[int, Field(strict=True, ge=0, le=10**12)]
Amount = Annotated[float, Field(strict=True, ge=0, le=1e9, allow_inf_nan=False)]
Moment = Annotated[float, Field(ge=0, le=_YEAR_2200), BeforeValidator(_seconds)]
"""Seconds since 1970. A time without a zone is taken as UTC."""


def epoch(value: object) -> float | None:
    """Seconds since 1970, or None if the value is implausible. Some servers write 0 or milliseconds."""
    return float(value) if isinstance(value, int | float) and 1e9 < value < _YEAR_2200 else None


def dig(value: Any, *path: str) -> Any:
    """The value under these nested keys, or None. It is for optional fields, and validates nothing."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def dig_text(value: Any, *path: str) -> str | None:
    found = dig(value, *path)
    return found if isinstance(found, str) and found.strip() else None


def summed(usages: Sequence[Usage]) -> dict[str, Any]:
    """The totals that every one of these usages has a figure for."""
    names = ("tokens_in", "tokens_out", "cost_usd")
    parts = {name: [getattr(usage, name) for usage in usages] for name in names}
    return {name: sum(each) for name, each in parts.items() if each and None not in each}


class Function(Shape):
    name: str
    arguments: str | dict[str, JsonValue] | None = None


class ChatCall(Shape):
    """A tool call as OpenAI's chat API writes it."""

    id: str | None = None
    function: Function

    def to_tool_call(self) -> ToolCall:
        given, call = self.function.arguments or {}, ToolCall(id=self.id or "", name=self.function.name)
        if isinstance(given, dict):
            return call.model_copy(update={"arguments": given})
        try:
            return ToolCall(id=call.id, name=call.name, arguments=json.loads(given, strict=False))
        except (ValueError, RecursionError):
            return call.model_copy(update={"malformed": given})


class _Details(Shape):
    cached_tokens: Count | None = None


class ChatUsage(Shape):
    """Token counts under the names of OpenAI's chat API or of its Responses API."""

    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    prompt_tokens_details: _Details | None = None

    def to_usage(self, cost: float | None) -> Usage:
        return Usage(
            tokens_in=self.input_tokens if self.prompt_tokens is None else self.prompt_tokens,
            tokens_out=self.output_tokens if self.completion_tokens is None else self.completion_tokens,
            tokens_cached=self.prompt_tokens_details.cached_tokens if self.prompt_tokens_details else None,
            cost_usd=cost,
        )


class ChatMessage(Shape):
    content: Text = ""
    reasoning_content: Text = ""
    tool_calls: list[ChatCall] | None = None

    @property
    def calls(self) -> list[ToolCall]:
        return [call.to_tool_call() for call in self.tool_calls or ()]


class _Choice(Shape):
    message: ChatMessage


class ChatResponse(Shape):
    id: str | None = None
    model: str | None = None
    created: Any = None
    choices: list[_Choice] = Field(default_factory=list)
    usage: ChatUsage | None = None

    @property
    def message(self) -> ChatMessage:
        return self.choices[0].message if self.choices else ChatMessage()
