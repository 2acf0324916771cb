"""Converting between LangChain's messages and bakeoff's."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, SystemMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic_core import to_jsonable_python

from bakeoff.core.events import ToolReturned
from bakeoff.core.model import Message, Reply, ToolCall, ToolSpec


def plain_arguments(arguments: object) -> dict[str, Any]:
    plain = to_jsonable_python(arguments, serialize_unknown=True, bytes_mode="base64")
    return plain if isinstance(plain, dict) else {"input": plain}


def calls_in(message: AIMessage) -> tuple[ToolCall, ...]:
    valid = (
        ToolCall.model_construct(id=call["id"] or "", name=call["name"], arguments=call["args"])
        for call in message.tool_calls
    )
    malformed = (
        ToolCall(id=call["id"] or "", name=call["name"] or "", malformed=call["args"] or "")
        for call in message.invalid_tool_calls
    )
    return (*valid, *malformed)


def from_langchain(messages: Sequence[BaseMessage]) -> tuple[Message, ...]:
    return tuple(map(_message, messages))


def _message(message: BaseMessage) -> Message:
    text = message.content if isinstance(message.content, str) else str(message.text)
    if isinstance(message, AIMessage):
        return Message(role="assistant", text=text, calls=calls_in(message))
    if isinstance(message, ToolMessage):
        return Message(role="tool", text=text, call_id=message.tool_call_id)
    if isinstance(message, ChatMessage) and message.role in ("system", "assistant"):
        return Message(role="system" if message.role == "system" else "assistant", text=text)
    return Message(role="system" if isinstance(message, SystemMessage) else "user", text=text)


def tool_spec(tool: Any) -> ToolSpec:
    """Describes a tool given in any form that `bind_tools` takes."""
    function = convert_to_openai_tool(tool).get("function", {})
    return ToolSpec(
        name=function.get("name", "tool"),
        description=function.get("description", ""),
        parameters=plain_arguments(function.get("parameters", {"type": "object", "properties": {}})),
    )


def ai_message(reply: Reply) -> AIMessage:
    tokens_in, tokens_out = reply.usage.tokens_in, reply.usage.tokens_out
    return AIMessage(
        content=reply.text,
        tool_calls=[
            {"id": call.id, "name": call.name, "args": call.arguments}
            for call in reply.calls
            if call.malformed is None
        ],
        invalid_tool_calls=[
            {"id": call.id, "name": call.name, "args": call.malformed, "error": "not a JSON object"}
            for call in reply.calls
            if call.malformed is not None
        ],
        additional_kwargs={"reasoning_content": reply.thinking} if reply.thinking else {},
        response_metadata={"finish_reason": "length" if reply.cut else "stop"},
        usage_metadata=None
        if tokens_in is None or tokens_out is None
        else {"input_tokens": tokens_in, "output_tokens": tokens_out, "total_tokens": tokens_in + tokens_out},
    )


def tool_message(call: ToolCall, returned: ToolReturned) -> ToolMessage:
    status = "error" if returned.failed else "success"
    return ToolMessage(returned.text, tool_call_id=call.id, name=call.name, status=status)
