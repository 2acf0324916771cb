"""What the three adapters for LangChain's chat models share: message conversion, and an HTTP transport.

The transport sends a client's requests over a `Server`'s aiohttp connections. The clients' own transports
parse HTTP in Python, which is half the CPU of a call. Ollama's client is built on httpx and the other two on
httpx2, so the classes here serve both.
"""

import contextlib
import json
from collections.abc import AsyncIterator, Callable
from typing import Any

import aiohttp
import httpx
import httpx2
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from bakeoff.core.model import Message, Request
from bakeoff.core.text import encodable
from bakeoff.providers.server import Server
from bakeoff.providers.streams import Reader, read_events, read_frames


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


class Transport(httpx.AsyncBaseTransport, httpx2.AsyncBaseTransport):
    def __init__(self, server: Server) -> None:
        self._server = server

    async def handle_async_request(self, request: Any) -> Any:
        headers = {name.decode().lower(): value.decode() for name, value in request.headers.raw}
        response = await self._server.open(str(request.url), request.content, headers)
        kind = httpx.Response if isinstance(request, httpx.Request) else httpx2.Response
        return kind(200, stream=_Body(self._server, response))


class _Body(httpx.AsyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, server: Server, response: aiohttp.ClientResponse) -> None:
        self._server, self._response = server, response

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._server.chunks(self._response)

    async def aclose(self) -> None:
        # A reply that was read to its end has already given its connection back.
        self._response.close()


def http_client(server: Server) -> httpx2.AsyncClient:
    """The HTTP client to give to ChatOpenAI and ChatAnthropic."""
    return httpx2.AsyncClient(transport=Transport(server), timeout=None, trust_env=False)


async def stream_events(
    client: Any, wrapper: type[Exception], url: str, body: object, read: Reader, flush: Callable[[], None]
) -> None:
    """Streams a reply through the client of OpenAI or Anthropic, without its parsing of each frame."""
    try:
        response = await client.post(
            url, content=json.dumps(body).encode(), cast_to=httpx2.Response, stream=True
        )
    except wrapper as error:
        # Whatever a transport raises, these clients may wrap in an error of their own.
        raise error.__cause__ or error from None
    async with contextlib.aclosing(response):
        await read_frames(read_events(response.aiter_raw()), read, flush)
