"""What the proxy needs from each model API, and the parts that several of them share."""

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

from bakeoff.core.model import Reply, Request, ToolCall, ToolSpec

Json = dict[str, Any]


class Unsupported(Exception):
    """The request asks for something that the contender's model cannot be given. The message names it."""


class ModelApi(ABC):
    """The server's side of one API. An instance lasts as long as its proxy, so it can remember replies."""

    streams_by_default = False
    stream_type = "text/event-stream"

    @abstractmethod
    def request(self, body: Json) -> Request: ...

    @abstractmethod
    def response(self, reply: Reply, body: Json) -> Json: ...

    @abstractmethod
    def frames(self, response: Json, body: Json) -> Iterable[str]:
        """The same response as a stream."""

    def keep_alive(self, body: Json) -> str:
        """A frame that says nothing."""
        return ": waiting\n\n"


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def named_event(kind: str, **fields: Any) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def text_of(content: str | Sequence[Json] | None) -> str:
    """The text of a message's content, which is a string or a list of parts."""
    if content is None or isinstance(content, str):
        return content or ""
    for part in content:
        if "text" not in part and part["type"] != "refusal":
            raise Unsupported(f"content of the type '{part['type']}'")
    return "\n".join(part["text" if "text" in part else "refusal"] for part in content)


def function_spec(tool: Json) -> ToolSpec:
    """Reads a tool's definition in any of the APIs. Tools that the provider itself runs are refused."""
    function = tool.get("function") or tool
    if tool.get("type") not in (None, "function") and "input_schema" not in tool:
        raise Unsupported(f"the provider's own tool '{tool['type']}'")
    schema = (
        function.get("parameters") or function.get("input_schema") or {"type": "object", "properties": {}}
    )
    return ToolSpec(name=function["name"], description=function.get("description") or "", parameters=schema)


def offered_tools(body: Json) -> Json:
    """The fields `tools` and `require_tool` of a Request."""
    tools, choice = tuple(map(function_spec, body.get("tools") or ())), body.get("tool_choice") or "auto"
    if isinstance(choice, dict):
        if name := choice.get("function", choice).get("name"):
            return {"tools": tuple(tool for tool in tools if tool.name == name), "require_tool": True}
        choice = choice["type"]
    return {} if choice == "none" else {"tools": tools, "require_tool": choice in ("required", "any")}


def schema_of(wanted: Json | None) -> Json | None:
    """The JSON Schema that a response format asks for."""
    if not wanted or wanted["type"] == "text":
        return None
    schema: Json = wanted.get("json_schema", wanted).get("schema") or {"type": "object"}
    return schema


def stop_words(stop: str | Sequence[str] | None) -> tuple[str, ...]:
    return (stop,) if isinstance(stop, str) else tuple(stop or ())


def arguments_text(call: ToolCall) -> str:
    return json.dumps(call.arguments, ensure_ascii=False) if call.malformed is None else call.malformed


def token_counts(reply: Reply) -> tuple[int, int]:
    """Tokens in and out. Clients require numbers, so they are told 0 where the trial records unknown."""
    return reply.usage.tokens_in or 0, reply.usage.tokens_out or 0
