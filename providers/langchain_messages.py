"""A request in the form that LangChain's chat models take."""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from bakeoff.core.model import Message, Request
from bakeoff.core.text import encodable


def messages_of(request: Request) -> list[BaseMessage]:
    return [_message(message) for message in request.messages]


def tools_of(request: Request) -> list[dict[str, Any]]:
    return [{"type": "function", "function": dict(tool)} for tool in request.tools]


def _message(message: Message) -> BaseMessage:
    text = encodable(message.text)
    match message.role:
        case "system":
            return SystemMessage(text)
        case "user":
            return HumanMessage(text)
        case "tool":
            return ToolMessage(text, tool_call_id=message.call_id or "")
    # A malformed call goes back with no arguments: servers refuse a history that holds broken JSON.
    calls = [{"id": call.id, "name": call.name, "args": call.arguments} for call in message.calls]
    return AIMessage(text, tool_calls=calls)
