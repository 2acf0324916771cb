"""OpenAI's two APIs, as a server speaks them: chat completions and Responses."""

import json
import time
from collections.abc import Iterator
from typing import Any

from bakeoff.core.model import Message, Reply, Request
from bakeoff.engine.trial.programs.protocol import (
    Json,
    ModelApi,
    Unsupported,
    arguments_text,
    named_event,
    new_id,
    offered_tools,
    schema_of,
    stop_words,
    text_of,
    token_counts,
)
from bakeoff.providers.tool_calls import tool_call


def chat_message(message: Json) -> Message:
    calls = tuple(
        tool_call(call["function"]["name"], call["function"].get("arguments"), call_id=call.get("id") or "")
        for call in message.get("tool_calls") or ()
    )
    role: Any = "system" if message["role"] == "developer" else message["role"]
    text = text_of(message.get("content"))
    return Message(role=role, text=text, calls=calls, call_id=message.get("tool_call_id"))


class ChatCompletions(ModelApi):
    def request(self, body: Json) -> Request:
        if (body.get("n") or 1) != 1:
            raise Unsupported("several choices in one call")
        if body.get("functions"):
            raise Unsupported("the retired field 'functions'")
        return Request(
            messages=tuple(map(chat_message, body["messages"])),
            json_schema=schema_of(body.get("response_format")),
            stop=stop_words(body.get("stop")),
            **offered_tools(body),
        )

    def response(self, reply: Reply, body: Json) -> Json:
        message: Json = {"role": "assistant", "content": reply.text or (None if reply.calls else "")}
        if reply.calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": arguments_text(call)},
                }
                for call in reply.calls
            ]
        finish = "length" if reply.cut else "tool_calls" if reply.calls else "stop"
        sent, written = token_counts(reply)
        return {
            "id": new_id("chatcmpl-"),
            "object": "chat.completion",
            "created": int(time.time()),
            "model": body.get("model", ""),
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written},
        }

    def frames(self, response: Json, body: Json) -> Iterator[str]:
        def chunk(choices: list[Json], usage: Json | None = None) -> str:
            fields = {"object": "chat.completion.chunk", "choices": choices, "usage": usage}
            return f"data: {json.dumps(response | fields)}\n\n"

        [choice] = response["choices"]
        for index, call in enumerate(choice["message"].get("tool_calls", ())):
            call["index"] = index
        yield chunk([{"index": 0, "delta": choice["message"], "finish_reason": None}])
        yield chunk([{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}])
        if (body.get("stream_options") or {}).get("include_usage"):
            yield chunk([], response["usage"])
        yield "data: [DONE]\n\n"


class Responses(ModelApi):
    def __init__(self) -> None:
        # A request may refer to an earlier response, or to one of its items, instead of repeating it.
        self._conversations: dict[str, list[Json]] = {}
        self._items: dict[str, Json] = {}

    def request(self, body: Json) -> Request:
        for name in ("conversation", "prompt", "background"):
            if body.get(name):
                raise Unsupported(f"the field '{name}', which needs OpenAI's own storage")
        messages = [Message(role="system", text=body["instructions"])] if body.get("instructions") else []
        for item in self._input(body):
            kind = item.get("type") or "message"
            if kind == "message":
                messages.append(chat_message(item))
            elif kind == "function_call":
                # The text and the calls of one reply are separate items here, and one message elsewhere.
                follows_reply = messages and messages[-1].role == "assistant"
                reply = messages.pop() if follows_reply else Message(role="assistant")
                call = tool_call(item["name"], item["arguments"], call_id=item["call_id"])
                messages.append(reply.model_copy(update={"calls": (*reply.calls, call)}))
            elif kind == "function_call_output":
                messages.append(Message(role="tool", text=text_of(item["output"]), call_id=item["call_id"]))
            elif kind != "reasoning":
                raise Unsupported(f"an input of the type '{kind}'")
        schema = schema_of((body.get("text") or {}).get("format"))
        return Request(messages=tuple(messages), json_schema=schema, **offered_tools(body))

    def _input(self, body: Json) -> list[Json]:
        given, previous = body["input"], body.get("previous_response_id")
        if previous and previous not in self._conversations:
            raise Unsupported("a response from before this turn")
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        own = (self._items[item["id"]] if item.get("type") == "item_reference" else item for item in items)
        return [*(self._conversations[previous] if previous else ()), *own]

    def response(self, reply: Reply, body: Json) -> Json:
        status = "incomplete" if reply.cut else "completed"
        output: list[Json] = []
        if reply.text or not reply.calls:
            content = [{"type": "output_text", "text": reply.text, "annotations": [], "logprobs": []}]
            output.append({"type": "message", "id": new_id("msg_"), "role": "assistant", "content": content})
        for call in reply.calls:
            fields = {"call_id": call.id, "name": call.name, "arguments": arguments_text(call)}
            output.append({"type": "function_call", "id": new_id("fc_"), **fields})
        output = [item | {"status": status} for item in output]
        response_id, (sent, written) = new_id("resp_"), token_counts(reply)
        self._conversations[response_id] = [*self._input(body), *output]
        self._items |= {item["id"]: item for item in output}
        return {
            "id": response_id,
            "object": "response",
            "created_at": int(time.time()),
            "model": body.get("model", ""),
            "status": status,
            "error": None,
            "incomplete_details": {"reason": "max_output_tokens"} if reply.cut else None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": body.get("tool_choice") or "auto",
            "tools": body.get("tools") or [],
            "usage": {
                "input_tokens": sent,
                "input_tokens_details": {
                    "cached_tokens": reply.usage.tokens_cached or 0,
                    "cache_write_tokens": reply.usage.tokens_stored or 0,
                },
                "output_tokens": written,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": sent + written,
            },
        }

    def frames(self, response: Json, body: Json) -> Iterator[str]:
        for number, (kind, fields) in enumerate(_response_events(response)):
            yield named_event(f"response.{kind}", sequence_number=number, **fields)


def _response_events(response: Json) -> Iterator[tuple[str, Json]]:
    begun: Json = response | {
        "status": "in_progress",
        "output": [],
        "usage": None,
        "incomplete_details": None,
    }
    yield "created", {"response": begun}
    yield "in_progress", {"response": begun}
    for index, item in enumerate(response["output"]):
        is_text, place = item["type"] == "message", {"output_index": index, "item_id": item["id"]}
        empty: Json = {"content": []} if is_text else {"arguments": ""}
        yield "output_item.added", {"output_index": index, "item": item | empty | {"status": "in_progress"}}
        if is_text:
            [part], place = item["content"], place | {"content_index": 0}
            yield "content_part.added", place | {"part": part | {"text": ""}}
            yield "output_text.delta", place | {"delta": part["text"], "logprobs": []}
            yield "output_text.done", place | {"text": part["text"], "logprobs": []}
            yield "content_part.done", place | {"part": part}
        else:
            yield "function_call_arguments.delta", place | {"delta": item["arguments"]}
            yield (
                "function_call_arguments.done",
                place | {"name": item["name"], "arguments": item["arguments"]},
            )
        yield "output_item.done", {"output_index": index, "item": item}
    yield response["status"], {"response": response}
