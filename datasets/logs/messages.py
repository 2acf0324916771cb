"""Reads chat messages as OpenAI's two APIs, Anthropic's, LangChain and the GenAI conventions write them."""

from typing import Any, Literal

from pydantic import Field, model_validator

from bakeoff.core.model import ToolCall
from bakeoff.datasets.logs.log import as_text
from bakeoff.datasets.logs.shapes import ChatMessage, ChatUsage, Shape, Text, dig, flattened

_ROLES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant", "function": "tool"}
_CALLS = ("tool_call", "tool_use", "function_call")
_RESULTS = ("tool_call_response", "tool_result", "function_call_output")
_THOUGHTS = ("reasoning", "thinking")
ITEMS = (*_CALLS, *_RESULTS, *_THOUGHTS)
"""The kinds of part that the Responses API lists among its messages."""


class Result(Shape):
    id: str | None = None
    text: Text = ""
    failed: bool | None = None


class LoggedMessage(ChatMessage):
    role: Literal["system", "user", "assistant", "tool"]
    results: list[Result] = Field(default_factory=list)
    usage: ChatUsage | None = None
    finish_reason: str | None = None
    is_item: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_any_form(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if "role" not in given and (fields := langchain_message(given)):
            given = _from_langchain(fields)
        elif "role" not in given and given.get("type") in ITEMS:
            role = "tool" if given["type"] in _RESULTS else "assistant"
            given = {"role": role, "content": [given], "is_item": True}
        role = _ROLES.get(str(given.get("role")), given.get("role"))
        content = given.get("parts") or given.get("content") or given.get("refusal")
        parts = content if isinstance(content, list) else [content] if content is not None else []

        def of_kind(kinds: tuple[str, ...]) -> list[Any]:
            return [part for part in parts if dig(part, "type") in kinds]

        results = [_result(part) for part in of_kind(_RESULTS)]
        if role == "tool" and not results:
            failed = given.get("status") == "error" or None
            results = [_result({"id": given.get("tool_call_id"), "content": content, "is_error": failed})]
            parts = []
        older = [{"function": given["function_call"]}] if given.get("function_call") else []
        thoughts = [
            given.get("reasoning_content") or given.get("reasoning"),
            *map(_thought, of_kind(_THOUGHTS)),
        ]
        return given | {
            "role": role,
            "content": [_spoken(part) for part in parts if dig(part, "type") not in ITEMS],
            "reasoning_content": [each for each in thoughts if isinstance(each, str)],
            "tool_calls": given.get("tool_calls") or older or [_call(part) for part in of_kind(_CALLS)],
            "results": results,
        }


class Messages(Shape):
    messages: list[LoggedMessage]

    def joined(self) -> list[LoggedMessage]:
        """One message for each reply. The Responses API lists a reply's thinking, text and calls one by one."""
        whole: list[LoggedMessage] = []
        for message in self.messages:
            same_role = whole and whole[-1].role == message.role == "assistant"
            if same_role and (message.is_item or whole[-1].is_item or whole[-1].tool_calls):
                message = merged([whole.pop(), message])
            whole.append(message)
        results = [result for message in whole for result in message.results]
        ids = {call.id for message in whole for call in message.tool_calls or ()}
        if ids and ids.isdisjoint(result.id for result in results):
            # Some libraries record a call under another id than its result, so only their order pairs them.
            for result in results:
                result.id = None
        return whole


def langchain_message(value: Any) -> dict[str, Any]:
    """The fields of a message as `model_dump`, `messages_to_dict` or `dumpd` writes it. Empty for anything else."""
    for fields in (value, dig(value, "data"), dig(value, "kwargs")):
        if dig(fields, "type") in ("system", "human", "ai", "tool") and "content" in fields:
            return dict(fields)
    return {}


def _from_langchain(fields: dict[str, Any]) -> dict[str, Any]:
    lists = (fields.get("tool_calls"), fields.get("invalid_tool_calls"))
    calls = [call for each in lists if isinstance(each, list) for call in each]
    return fields | {
        "role": fields["type"],
        "tool_calls": [_call(call) if isinstance(call, dict) else call for call in calls],
        "reasoning_content": dig(fields, "additional_kwargs", "reasoning_content"),
        "usage": fields.get("usage_metadata"),
    }


def merged(parts: list[LoggedMessage]) -> LoggedMessage:
    fields = {
        "content": flattened([each.content for each in parts]),
        "reasoning_content": flattened([each.reasoning_content for each in parts]),
        "tool_calls": [call for each in parts for call in each.tool_calls or ()],
    }
    return parts[-1].model_copy(update=fields)


def take_call(waiting: list[tuple[int, ToolCall]], call_id: str | None) -> int | None:
    """Remove the call that a result answers, and return its `seq`. Where ids are missing, the oldest is meant."""
    fits = (each for each in waiting if not call_id or each[1].id in ("", call_id))
    if found := next(fits, None):
        waiting.remove(found)
    return found[0] if found else None


def result_text(value: Any) -> str:
    """A tool's result may be text, a list of parts, or any other JSON."""
    is_parts = isinstance(value, list) and all(dig(part, "type") for part in value)
    text = flattened(value) if is_parts or value is None else value
    return as_text(text)


def _first(part: dict[str, Any], *names: str) -> Any:
    return next((part[name] for name in names if part.get(name) is not None), None)


def _spoken(part: Any) -> Any:
    return _first(part, "text", "content") or "" if dig(part, "type") == "text" else part


def _thought(part: dict[str, Any]) -> Any:
    written = _first(part, "thinking", "text") or part.get("content") or part.get("summary")
    return flattened([dig(each, "text") or "" for each in written]) if isinstance(written, list) else written


def _call(part: dict[str, Any]) -> dict[str, Any]:
    function = {"name": part.get("name"), "arguments": _first(part, "arguments", "input", "args")}
    return {"id": _first(part, "call_id", "id"), "function": function}


def _result(part: dict[str, Any]) -> dict[str, Any]:
    return {
        "id": _first(part, "call_id", "tool_use_id", "id"),
        "text": result_text(_first(part, "response", "result", "output", "content")),
        "failed": part.get("is_error"),
    }
