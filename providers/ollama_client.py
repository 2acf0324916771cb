"""The adapter for ChatOllama, and the only place that touches its private attributes.

ChatOllama converts the messages and settings to a request body (`_chat_params`). The httpx client inside it
(`_async_client._client`) adds its headers and hands the request to our transport. We do the rest: the
connection, the key, retries and reading the stream. Its own `astream` is not used: it cannot send `truncate`,
turns string arguments that look like JSON into objects, and builds a validated object for every chunk.
"""

import json
from functools import partial
from typing import Any

import httpx
from langchain_ollama import ChatOllama

from bakeoff.core.model import ModelSpec, Request
from bakeoff.providers.adapters import Transport, messages_of, tools_of
from bakeoff.providers.ollama_speed import SpeedMeter
from bakeoff.providers.reply_builder import ReplyBuilder
from bakeoff.providers.server import Server
from bakeoff.providers.streams import read_frames, read_lines


class OllamaClient:
    def __init__(self, server: Server, spec: ModelSpec, meter: SpeedMeter | None = None) -> None:
        self._spec, self._meter = spec, meter
        self._server, self._url = server, httpx.URL(f"{server.address}/api/chat")
        self._chat = ChatOllama(
            model=spec.name,
            base_url=server.address,
            reasoning=spec.sampling.thinking,
            temperature=spec.sampling.temperature,
            top_p=spec.sampling.top_p,
            top_k=spec.sampling.top_k,
            num_predict=spec.sampling.max_tokens,
            num_ctx=spec.sampling.context,
            async_client_kwargs={"transport": Transport(server)},
            # The blocking client is never used; a transport spares it loading certificates.
            sync_client_kwargs={"transport": httpx.BaseTransport()},
        )

    async def send(self, request: Request, builder: ReplyBuilder) -> None:
        body = json.dumps(self._body(request)).encode()
        loads = self._meter is not None and await self._meter.will_load(self._spec)
        counters: dict[str, Any] = {}
        async with self._chat._async_client._client.stream("POST", self._url, content=body) as response:
            await read_frames(
                read_lines(response.aiter_raw()), partial(self._read, builder, counters), builder.flush
            )
        if self._meter:
            builder.speed = await self._meter.measure(self._spec, counters, loads)

    def _body(self, request: Request) -> dict[str, Any]:
        body = self._chat._chat_params(
            messages_of(request),
            stop=list(request.stop) or None,
            tools=tools_of(request) or None,
            format=request.json_schema,
            # Left to itself, Ollama silently drops whatever does not fit the context.
            truncate=False,
            shift=False,
        )
        if request.seed is not None:
            body["options"]["seed"] = request.seed
        names = {call.id: call.name for message in request.messages for call in message.calls}
        for ours, message in zip(request.messages, body["messages"], strict=True):
            if ours.thought and ours.calls:
                message["thinking"] = ours.thought.text
            if name := names.get(message.get("tool_call_id")):
                message["tool_name"] = name
        return {key: value for key, value in body.items() if value is not None}

    def _read(self, builder: ReplyBuilder, counters: dict[str, Any], frame: dict[str, Any]) -> bool:
        if error := frame.get("error"):
            raise self._server.stream_error(error)
        message = frame.get("message") or {}
        builder.write("thinking", message.get("thinking"))
        builder.write("text", message.get("content"))
        for call in message.get("tool_calls") or ():
            function = call["function"]
            # Each call arrives whole, so a fresh index keeps it from being joined to the last one.
            builder.call(len(builder.calls), None, function["name"], function.get("arguments") or {})
        if not frame.get("done"):
            return False
        builder.flush()
        builder.finish = "length" if frame.get("done_reason") == "length" else "stop"
        builder.count(frame.get("prompt_eval_count"), frame.get("eval_count"))
        builder.server_wait = _server_wait(frame, builder.first_token)
        counters.update(frame)
        return True


def _server_wait(frame: dict[str, Any], first_token: float | None) -> float:
    """Seconds spent loading the model or in Ollama's queue. Queueing is the time that it does not account for."""
    total, load, prompt, output = (
        max(0.0, float(frame.get(f"{part}_duration") or 0)) / 1e9
        for part in ("total", "load", "prompt_eval", "eval")
    )
    if not output:
        return load
    return max(load, min(total - output, total if first_token is None else first_token) - prompt)
