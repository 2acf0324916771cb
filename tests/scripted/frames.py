"""A scripted reply as the frames of each wire protocol."""

import json
import re
from typing import Any

from tests.scripted.replies import ChatRequest, Say


def tokens(text: str) -> list[str]:
    """A word at a time, but at most about 2,000 pieces."""
    if len(text) > 10_000:
        size = len(text) // 2000
        return [text[start : start + size] for start in range(0, len(text), size)]
    return re.findall(r"\s*\S+|\s+", text)


class OllamaFrames:
    content_type = "application/x-ndjson"
    garbled = b'{"message": {"content": \xff\n'
    overflow = "the input length exceeds the context length"

    def __init__(self, request: ChatRequest, say: Say) -> None:
        self.model, self.say = request.model, say

    def text(self, text: str) -> bytes:
        return self._frame({"content": text})

    def thinking(self, text: str) -> bytes:
        return self._frame({"thinking": text})

    def call(self, index: int, name: str, arguments: Any) -> list[bytes]:
        function = {"name": name, "arguments": arguments}
        if self.say.fault != "no_index":
            function["index"] = 0 if self.say.fault == "same_index" else index
        return [self._frame({"tool_calls": [{"function": function}]})]

    def error(self, message: str) -> bytes:
        return json.dumps({"error": message}).encode() + b"\n"

    def ending(self) -> list[bytes]:
        counts = dict(zip(("prompt_eval_count", "eval_count"), self.say.usage or (), strict=False))
        if self.say.work_seconds:
            nanoseconds = (int(each * 1e9) for each in self.say.work_seconds)
            counts |= zip(("prompt_eval_duration", "eval_duration"), nanoseconds, strict=True)
        load = int(self.say.load_seconds * 1e9)
        return [self._frame({}, done=True, done_reason=self.say.finish, load_duration=load, **counts)]

    def _frame(self, message: dict[str, Any], **rest: Any) -> bytes:
        frame = {
            "model": self.model,
            "created_at": "2026-01-01T00:00:00Z",
            "message": {"role": "assistant", "content": "", **message},
            "done": False,
        }
        return json.dumps(frame | rest).encode() + b"\n"


class OpenAIFrames:
    content_type = "text/event-stream"
    garbled = b'data: {"choices": [{"delta": \xff\n\n'
    overflow = "The messages are longer than this model's maximum context length."

    def __init__(self, request: ChatRequest, say: Say) -> None:
        self.request, self.say = request, say

    def text(self, text: str) -> bytes:
        return self._delta({"role": "assistant", "content": text})

    def thinking(self, text: str) -> bytes:
        return self._delta({"role": "assistant", "reasoning_content": text})

    def call(self, index: int, name: str, arguments: Any) -> list[bytes]:
        raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
        place = {"index": 0 if self.say.fault == "same_index" else index}
        identity = {"id": f"call_{index}"}
        if self.say.fault == "no_index":
            place = identity = {}
        half = len(raw) // 2
        deltas = [
            {**place, **identity, "type": "function", "function": {"name": name, "arguments": ""}},
            {**place, "function": {"arguments": raw[:half]}},
            {**place, "function": {"arguments": raw[half:]}},
        ]
        return [self._delta({"tool_calls": [delta]}) for delta in deltas]

    def error(self, message: str) -> bytes:
        return b"data: " + json.dumps({"error": {"message": message}}).encode() + b"\n\n"

    def ending(self) -> list[bytes]:
        called = self.say.calls and self.request.tools and self.say.finish == "stop"
        frames = [self._delta({}, "tool_calls" if called else self.say.finish)]
        if self.say.usage and self.request.body.get("stream_options", {}).get("include_usage"):
            frames.append(self._frame(choices=[], usage=self._usage()))
        return [*frames, b"data: [DONE]\n\n"]

    def _usage(self) -> dict[str, Any]:
        tokens_in, tokens_out, *cached = self.say.usage
        details = {"prompt_tokens_details": {"cached_tokens": cached[0]}} if cached else {}
        total = tokens_in + tokens_out
        return {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": total, **details}

    def _delta(self, delta: dict[str, Any], finish: str | None = None) -> bytes:
        usage = {"usage": self._usage()} if self.say.fault == "running_usage" else {}
        return self._frame(choices=[{"index": 0, "delta": delta, "finish_reason": finish}], **usage)

    def _frame(self, **rest: Any) -> bytes:
        frame = {"id": "chat-1", "object": "chat.completion.chunk", "created": 1, "model": self.request.model}
        return b"data: " + json.dumps(frame | rest).encode() + b"\n\n"


class ResponsesFrames:
    content_type = "text/event-stream"
    garbled = b'event: response.output_text.delta\ndata: {"delta": \xff\n\n'
    overflow = "Your input exceeds the context window of this model."

    def __init__(self, request: ChatRequest, say: Say) -> None:
        self.request, self.say = request, say

    def text(self, text: str) -> bytes:
        return self._event("response.output_text.delta", delta=text)

    def thinking(self, text: str) -> bytes:
        return self._event("response.reasoning_summary_text.delta", delta=text)

    def call(self, index: int, name: str, arguments: Any) -> list[bytes]:
        raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
        item = {"type": "function_call", "id": f"fc_{index}", "call_id": f"call_{index}", "name": name}
        return [
            self._event("response.output_item.added", item=item | {"arguments": ""}),
            self._event("response.function_call_arguments.delta", item_id=item["id"], delta=raw),
            self._event("response.output_item.done", item=item | {"arguments": raw}),
        ]

    def error(self, message: str) -> bytes:
        return self._event(
            "response.failed", response={"error": {"code": "server_error", "message": message}}
        )

    def ending(self) -> list[bytes]:
        sent, written, cached, stored = (*(self.say.usage or (0, 0)), 0, 0)[:4]
        cache = {"cached_tokens": cached, "cache_write_tokens": stored}
        usage = {"input_tokens": sent, "output_tokens": written, "input_tokens_details": cache}
        status = "completed" if self.say.finish == "stop" else "incomplete"
        reason = {"stop": None, "length": "max_output_tokens"}.get(self.say.finish, self.say.finish)
        response = {"status": status, "incomplete_details": reason and {"reason": reason}, "usage": usage}
        sealed = {"encrypted_content": "sealed"} if "include" in self.request.body else {}
        item = {"type": "reasoning", "id": "rs_1", "summary": [], **sealed}
        reasoning = [self._event("response.output_item.done", item=item)] if self.say.thinking else []
        return [*reasoning, self._event(f"response.{status}", response=response)]

    def _event(self, kind: str, **fields: Any) -> bytes:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


class AnthropicFrames:
    content_type = "text/event-stream"
    garbled = b'event: content_block_delta\ndata: {"delta": \xff\n\n'
    overflow = "prompt is too long: 300000 tokens > 200000 maximum"

    def __init__(self, request: ChatRequest, say: Say) -> None:
        self.request, self.say = request, say
        self._index, self._kind = -1, ""

    def text(self, text: str) -> bytes:
        return self._open({"type": "text", "text": ""}) + self._delta("text_delta", text=text)

    def thinking(self, text: str) -> bytes:
        opening = self._open({"type": "thinking", "thinking": "", "signature": ""})
        return opening + self._delta("thinking_delta", thinking=text)

    def call(self, index: int, name: str, arguments: Any) -> list[bytes]:
        raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
        opening = self._open({"type": "tool_use", "id": f"toolu_{index}", "name": name, "input": {}})
        halves = raw[: len(raw) // 2], raw[len(raw) // 2 :]
        return [opening, *(self._delta("input_json_delta", partial_json=half) for half in halves)]

    def error(self, message: str) -> bytes:
        return self._event("error", error={"type": "overloaded_error", "message": message})

    def ending(self) -> list[bytes]:
        called = self.say.calls and self.request.tools
        usual = {"stop": "tool_use" if called else "end_turn", "length": "max_tokens"}
        delta = {"stop_reason": usual.get(self.say.finish, self.say.finish)}
        usage = {"output_tokens": self.say.usage[1]} if self.say.usage else {}
        return [
            self._close(),
            self._event("message_delta", delta=delta, usage=usage),
            self._event("message_stop"),
        ]

    def _open(self, block: dict[str, Any]) -> bytes:
        if block["type"] == self._kind != "tool_use":
            return b""
        closing = self._close()
        self._index, self._kind = self._index + 1, block["type"]
        return closing + self._event("content_block_start", index=self._index, content_block=block)

    def _close(self) -> bytes:
        """What comes before a block, or after the last."""
        if not self._kind:
            return self._event("message_start", message={"usage": self._usage()}) + self._event("ping")
        signature = self._delta("signature_delta", signature="signed") if self._kind == "thinking" else b""
        return signature + self._event("content_block_stop", index=self._index)

    def _usage(self) -> dict[str, int]:
        if not self.say.usage:
            return {}
        tokens_in, _, cached, stored = (*self.say.usage, 0, 0)[:4]
        cache = {"cache_read_input_tokens": cached, "cache_creation_input_tokens": stored}
        return {"input_tokens": tokens_in - cached - stored, "output_tokens": 1, **cache}

    def _delta(self, kind: str, **fields: str) -> bytes:
        return self._event("content_block_delta", index=self._index, delta={"type": kind, **fields})

    def _event(self, kind: str, **fields: Any) -> bytes:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


Frames = OllamaFrames | OpenAIFrames | ResponsesFrames | AnthropicFrames
FRAMES = {
    "ollama": OllamaFrames,
    "openai": OpenAIFrames,
    "responses": ResponsesFrames,
    "anthropic": AnthropicFrames,
}


def body_frames(frames: Frames, request: ChatRequest, say: Say) -> list[bytes]:
    """Everything before the frames that end the stream."""
    body = [frames.thinking(token) for token in tokens(say.thinking)]
    body += [frames.text(token) for token in say.chunks or tokens(say.text)]
    for index, (name, arguments) in enumerate(say.calls):
        if request.tools:
            body += frames.call(index, name, arguments)
        else:
            body += map(frames.text, tokens("\n" + json.dumps({"name": name, "arguments": arguments})))
    return body
