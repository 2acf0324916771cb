"""The adapter for ChatOpenAI, and the only place that touches its private attributes.

ChatOpenAI converts the messages and settings to a chat completions body (`_get_request_payload`), and drops
the temperature for models that refuse one. Its SDK client adds its headers and hands the request to our
transport. We do the rest: the connection, the key, retries and reading the stream. Its own `astream` is not
used: it drops reasoning, completes cut-off tool arguments, and builds a validated object for every chunk.
"""

from functools import partial
from typing import Any

import httpx2
from langchain_openai import ChatOpenAI
from openai import APIConnectionError
from pydantic import SecretStr

from bakeoff.core.errors import ProviderError
from bakeoff.core.model import Request, Sampling
from bakeoff.providers.adapters import http_client, messages_of, stream_events, tools_of
from bakeoff.providers.reply_builder import ReplyBuilder
from bakeoff.providers.server import Server


class OpenAIClient:
    def __init__(self, server: Server, name: str, sampling: Sampling, official: bool) -> None:
        self._server, self._official = server, official
        self._chat = ChatOpenAI(
            model=name,
            base_url=server.address,
            api_key=SecretStr("added-by-the-server-object"),
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            max_completion_tokens=sampling.max_tokens,
            max_retries=0,
            use_responses_api=False,
            openai_proxy=None,
            http_async_client=http_client(server),
            # The blocking client is never used; a transport spares it loading certificates.
            http_client=httpx2.Client(transport=httpx2.BaseTransport()),
        )
        # ChatOpenAI drops the temperature for models that refuse one.
        self.sampling = sampling.model_copy(update={"temperature": self._chat.temperature})

    async def send(self, request: Request, builder: ReplyBuilder) -> None:
        url, read = f"{self._server.address}/chat/completions", partial(self._read, builder)
        body = self._body(request)
        await stream_events(self._chat.root_async_client, APIConnectionError, url, body, read, builder.flush)

    def _body(self, request: Request) -> dict[str, Any]:
        schema = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.json_schema}}
        body = self._chat._get_request_payload(
            messages_of(request),
            stop=list(request.stop) or None,
            stream=True,
            stream_options={"include_usage": True},
            seed=request.seed,
            top_k=self.sampling.top_k,
            tools=tools_of(request) or None,
            tool_choice="required" if request.tools and request.require_tool else None,
            response_format=schema if request.json_schema else None,
        )
        if not self._official:
            # Other servers know only the older name, and silently ignore the newer one.
            body["max_tokens"] = body.pop("max_completion_tokens", None)
        return {key: value for key, value in body.items() if value is not None}

    def _read(self, builder: ReplyBuilder, frame: dict[str, Any]) -> bool:
        if error := frame.get("error"):
            raise self._server.stream_error(error)
        if choices := frame.get("choices"):
            _read_choice(builder, choices[0])
        if usage := frame.get("usage"):
            cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
            builder.count(usage.get("prompt_tokens"), usage.get("completion_tokens"), cached)
        return False


def _read_choice(builder: ReplyBuilder, choice: dict[str, Any]) -> None:
    delta = choice.get("delta") or {}
    builder.write("thinking", delta.get("reasoning_content") or delta.get("reasoning"))
    builder.write("text", delta.get("content") or delta.get("refusal"))
    for call in delta.get("tool_calls") or ():
        function = call.get("function") or {}
        arguments = function.get("arguments")
        name = function.get("name") or ""
        builder.call(call.get("index"), call.get("id"), name, "" if arguments is None else arguments)
    match choice.get("finish_reason"):
        case None | "" | "error" | "abort" | "insufficient_system_resource":
            pass  # Unless a real reason follows, the try counts as broken off.
        case "content_filter":
            raise ProviderError("The provider's content filter stopped the reply.")
        case "repetition":
            builder.finish = "repetition"
        case "length" | "model_length" | "max_tokens":
            builder.finish = "length"
        case _:
            # Some gateways close with a second reason, which must not hide that the reply was cut.
            builder.finish = builder.finish or "stop"
