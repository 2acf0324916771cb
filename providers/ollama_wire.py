"""Ollama's native chat. ChatOllama builds and sends the request; the frames are read here, once."""

import json
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import httpx
import httpx2
from langchain_ollama import ChatOllama

from bakeoff.core.model import ModelSpec, Request, Usage
from bakeoff.providers.draft import Draft
from bakeoff.providers.langchain_messages import messages_of, tools_of
from bakeoff.providers.server import MISSHAPEN, Server, garbled, read_lines


class OllamaWire:
    def __init__(self, server: Server, spec: ModelSpec, thinks: bool) -> None:
        self._server = server
        self._chat = ChatOllama(
            model=spec.name,
            base_url=server.address,
            reasoning=thinks or None,
            temperature=spec.sampling.temperature,
            top_p=spec.sampling.top_p,
            top_k=spec.sampling.top_k,
            num_predict=spec.sampling.max_tokens,
            num_ctx=spec.sampling.context,
            async_client_kwargs={"transport": _SharedPool(server), "follow_redirects": False},
            # The blocking client is never used; a transport spares it loading certificates.
            sync_client_kwargs={"transport": httpx.BaseTransport()},
        )

    async def send(self, request: Request, draft: Draft) -> None:
        body = json.dumps(self._body(request)).encode()
        with self._server.reading():
            async with self._chat._async_client._client.stream("POST", "/api/chat", content=body) as response:
                await read_lines(response.aiter_raw(), partial(self._read, draft))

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
        for message in body["messages"]:
            if name := names.get(message.get("tool_call_id")):
                message["tool_name"] = name
        return {key: value for key, value in body.items() if value is not None}

    def _read(self, draft: Draft, line: bytes) -> None:
        draft.frame()
        try:
            frame = json.loads(line.decode())
            if frame.get("error"):
                raise self._server.stream_error(frame["error"])
            message = frame.get("message") or {}
            if thinking := message.get("thinking"):
                draft.thinking(thinking)
            if text := message.get("content"):
                draft.text(text)
            for call in message.get("tool_calls") or ():
                function = call["function"]
                # Each call arrives whole, so a fresh index keeps it from being joined to the last one.
                draft.call(draft.calls_begun, None, function["name"], function.get("arguments") or {})
            if frame.get("done"):
                draft.finish = "length" if frame.get("done_reason") == "length" else "stop"
                draft.usage = Usage(
                    tokens_in=frame.get("prompt_eval_count"), tokens_out=frame.get("eval_count")
                )
                draft.server_wait = _server_wait(frame, draft.first_token)
        except MISSHAPEN:
            raise garbled() from None


def _server_wait(frame: dict[str, Any], first_token: float | None) -> float:
    """Loading is reported. Queueing is the time that no figure accounts for, before the first token."""
    total, load, prompt, output = (
        float(frame.get(f"{part}_duration") or 0) / 1e9 for part in ("total", "load", "prompt_eval", "eval")
    )
    if not output:
        return load
    return max(load, min(total - output, total if first_token is None else first_token) - prompt)


class _SharedPool(httpx.AsyncBaseTransport):
    """Puts Ollama's client on the server's pool: its own spends more CPU a call with each connection."""

    def __init__(self, server: Server) -> None:
        self._server = server

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        http = self._server.http
        onward = httpx2.Request(
            request.method,
            str(request.url),
            headers=request.headers.raw,
            content=request.content,
            extensions={"timeout": http.timeout.as_dict()},
        )
        response = await http.send(onward, stream=True)
        if response.status_code != 200:
            await response.aread()
            raise self._server.refusal(response)
        return httpx.Response(200, stream=_Body(response))


class _Body(httpx.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._response.aiter_bytes()

    async def aclose(self) -> None:
        await self._response.aclose()
