"""OpenAI's Responses API: the body of a request, and the events of a reply."""

import json
from collections.abc import Iterator
from typing import Any

from bakeoff.core.errors import ProviderError
from bakeoff.core.model import Message, Request, Sampling
from bakeoff.core.text import encodable
from bakeoff.providers.reply_builder import ReplyBuilder
from bakeoff.providers.server import Server


def reasoning_effort(sampling: Sampling) -> str | None:
    """What both of OpenAI's APIs call the thinking setting."""
    thinking = sampling.thinking
    return ("medium" if thinking else "none") if isinstance(thinking, bool) else thinking


def request_body(name: str, sampling: Sampling, request: Request, thoughts: bool) -> dict[str, Any]:
    """With `thoughts`, the model's thinking is asked for in encrypted form, and earlier thinking is sent back."""
    effort = reasoning_effort(sampling)
    schema = {"type": "json_schema", "name": "reply", "schema": request.json_schema, "strict": False}
    return {
        "model": name,
        "input": [item for message in request.messages for item in _items(message, thoughts)],
        "stream": True,
        # Left to itself, this API keeps the conversation, and holds every tool to a stricter schema.
        "store": False,
        "tools": [{"type": "function", **dict(tool), "strict": False} for tool in request.tools] or None,
        "tool_choice": "required" if request.tools and request.require_tool else None,
        "include": ["reasoning.encrypted_content"] if thoughts else None,
        "text": {"format": schema} if request.json_schema else None,
        "reasoning": {"effort": effort} if effort else None,
        "temperature": sampling.temperature,
        "top_p": sampling.top_p,
        "top_k": sampling.top_k,
        "max_output_tokens": sampling.max_tokens,
    }


def _items(message: Message, thoughts: bool) -> Iterator[dict[str, Any]]:
    text = encodable(message.text)
    if message.role == "tool":
        yield {"type": "function_call_output", "call_id": message.call_id, "output": text}
        return
    if thoughts and message.thought and isinstance(message.thought.native, list):
        yield from (item for item in message.thought.native if isinstance(item, dict))
    if text or not message.calls:
        yield {"role": message.role, "content": text}
    for call in message.calls:
        arguments = json.dumps(call.arguments)
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}


class EventReader:
    def __init__(self, server: Server, builder: ReplyBuilder, max_tokens: int | None) -> None:
        self._server, self._builder, self._max_tokens = server, builder, max_tokens
        self._reasoning: list[Any] = []

    def read(self, event: dict[str, Any]) -> bool:
        match event.get("type", "error").removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self._builder.write("text", event["delta"])
            case "reasoning_text.delta" | "reasoning_summary_text.delta":
                self._builder.write("thinking", event["delta"])
            case "function_call_arguments.delta":
                self._builder.heard()
            case "output_item.done":
                self._add(event["item"])
            case "completed" | "incomplete":
                self._end(event["response"])
                return True
            case "failed":
                raise self._server.stream_error(event["response"]["error"])
            case "error":
                raise self._server.stream_error(event)
        return False

    def _add(self, item: dict[str, Any]) -> None:
        if item["type"] == "function_call":
            self._builder.call(len(self._builder.calls), None, item["name"], item["arguments"])
        elif item["type"] == "reasoning" and (item.get("encrypted_content") or item.get("content")):
            self._reasoning.append({key: value for key, value in item.items() if key != "status"})
            self._builder.native_thought = self._reasoning

    def _end(self, response: dict[str, Any]) -> None:
        if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
            raise ProviderError("The provider's content filter stopped the reply.")
        usage = response.get("usage") or {}
        cache, written = usage.get("input_tokens_details") or {}, usage.get("output_tokens")
        thinking = (usage.get("output_tokens_details") or {}).get("reasoning_tokens")
        self._builder.count(
            usage.get("input_tokens"),
            written,
            cache.get("cached_tokens"),
            cache.get("cache_write_tokens"),
            thinking,
        )
        # Ollama calls a reply completed even when it stopped at the output limit.
        at_limit = self._max_tokens and (written or 0) >= self._max_tokens
        self._builder.finish = "length" if at_limit or response.get("status") == "incomplete" else "stop"
