"""Converts a trial's prompts, replies and tool calls to the JSON of OpenTelemetry's GenAI conventions."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from bakeoff.core.events import Event
from bakeoff.core.model import Message, Reply, ToolCall
from bakeoff.core.secrets import redact
from bakeoff.core.text import encodable
from bakeoff.core.transcript import message_of

LONGEST_TEXT = 20_000
MOST_MESSAGES = 40
"""A span keeps this many messages of a prompt. Otherwise a trace would grow with the square of its steps."""
_FIRST_MESSAGES = 2


def clean_text(text: str) -> str:
    """Redacts secrets, and keeps only the start and the end of a long text."""
    text = encodable(redact(text))
    if (extra := len(text) - LONGEST_TEXT) <= 0:
        return text
    return f"{text[: LONGEST_TEXT // 2]}\n… {extra:,} characters left out …\n{text[-LONGEST_TEXT // 2 :]}"


def arguments_of(call: ToolCall) -> str:
    return clean_text(call.malformed or json.dumps(call.arguments, ensure_ascii=False))


def text_message(role: str, text: str) -> str:
    message = _message(Message(role="user", text=text)) | {"role": role}
    return _json([message | ({"finish_reason": "stop"} if role == "assistant" else {})])


def reply_message(reply: Reply) -> str:
    message = _message(Message(role="assistant", text=reply.text, calls=reply.calls))
    thinking = [{"type": "reasoning", "content": clean_text(reply.thinking)}] if reply.thinking else []
    return _json([message | {"parts": thinking + message["parts"], "finish_reason": finish_reason(reply)}])


def finish_reason(reply: Reply) -> str:
    return "length" if reply.cut else "tool_call" if reply.calls else "stop"


class Prompts:
    """Rebuilds the prompts of a trial's model calls, which must be asked for in order."""

    def __init__(self, by_seq: Mapping[int, Event]) -> None:
        self._by_seq = by_seq
        self._sent: dict[int | None, list[dict[str, Any]]] = {}

    def of(self, seq: int, extends: int | None, adds: Sequence[int]) -> str | None:
        added = (_message(message_of(self._by_seq[each], self._by_seq)) for each in adds)
        messages = [*self._sent.get(extends, ()), *added]
        del messages[_FIRST_MESSAGES : max(len(messages) - MOST_MESSAGES + _FIRST_MESSAGES, 0)]
        self._sent[seq] = messages
        return _json(messages) if messages else None


def _message(message: Message) -> dict[str, Any]:
    parts: list[dict[str, Any]] = []
    if message.role == "tool":
        parts.append(
            {"type": "tool_call_response", "id": message.call_id, "response": clean_text(message.text)}
        )
    elif message.text:
        parts.append({"type": "text", "content": clean_text(message.text)})
    for call in message.calls:
        written = arguments_of(call)
        whole = written == json.dumps(call.arguments, ensure_ascii=False)
        arguments = call.arguments if whole else written
        parts.append({"type": "tool_call", "id": call.id, "name": call.name, "arguments": arguments})
    return {"role": message.role, "parts": parts}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
