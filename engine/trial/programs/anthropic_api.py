"""Anthropic's messages API, as a server speaks it."""

import json
from collections.abc import Iterator

from bakeoff.core.model import Message, Reply, Request
from bakeoff.engine.trial.programs.protocol import (
    Json,
    ModelApi,
    named_event,
    new_id,
    offered_tools,
    schema_of,
    stop_words,
    text_of,
    token_counts,
)
from bakeoff.providers.tool_calls import tool_call


class Messages(ModelApi):
    def request(self, body: Json) -> Request:
        system = [Message(role="system", text=text_of(body["system"]))] if body.get("system") else []
        return Request(
            messages=(*system, *(each for message in body["messages"] for each in _messages(message))),
            json_schema=schema_of(
                (body.get("output_config") or {}).get("format") or body.get("output_format")
            ),
            stop=stop_words(body.get("stop_sequences")),
            **offered_tools(body),
        )

    def response(self, reply: Reply, body: Json) -> Json:
        text: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
        calls = [
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
            for call in reply.calls
        ]
        sent, written = token_counts(reply)
        return {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": body.get("model", ""),
            "content": text + calls,
            "stop_reason": "max_tokens" if reply.cut else "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": sent, "output_tokens": written},
        }

    def frames(self, response: Json, body: Json) -> Iterator[str]:
        usage = response["usage"] | {"output_tokens": 0}
        yield named_event(
            "message_start", message=response | {"content": [], "stop_reason": None, "usage": usage}
        )
        for index, block in enumerate(response["content"]):
            if block["type"] == "text":
                start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                start = block | {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            yield named_event("content_block_start", index=index, content_block=start)
            yield named_event("content_block_delta", index=index, delta=delta)
            yield named_event("content_block_stop", index=index)
        ending = {"stop_reason": response["stop_reason"], "stop_sequence": None}
        yield named_event("message_delta", delta=ending, usage=response["usage"])
        yield named_event("message_stop")


def _messages(message: Json) -> Iterator[Message]:
    """Each tool result becomes a message of its own, ahead of what else the user says."""
    content = message["content"]
    blocks: list[Json] = [{"type": "text", "text": content}] if isinstance(content, str) else content
    calls, parts = [], []
    for block in blocks:
        if block["type"] == "tool_result":
            yield Message(role="tool", text=text_of(block.get("content")), call_id=block["tool_use_id"])
        elif block["type"] == "tool_use":
            calls.append(tool_call(block["name"], block["input"], call_id=block["id"]))
        elif block["type"] not in ("thinking", "redacted_thinking"):
            parts.append(block)
    if parts or calls:
        yield Message(role=message["role"], text=text_of(parts), calls=tuple(calls))
