"""Anthropic's messages. ChatAnthropic builds and sends the request."""

import contextlib
import json
from typing import Any

from anthropic import APIConnectionError
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.chat_models import convert_to_anthropic_tool
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from pydantic import SecretStr

from bakeoff.core.errors import ProviderError
from bakeoff.core.model import Request, Sampling
from bakeoff.providers.anthropic_events import Block, EventReader
from bakeoff.providers.failures import Unsupported
from bakeoff.providers.langchain_messages import messages_of, tools_of
from bakeoff.providers.reply_builder import ReplyBuilder
from bakeoff.providers.server import Server
from bakeoff.providers.streams import read_frames
from bakeoff.providers.transport import http_client, post

_TURNS_KEPT = 4096


class AnthropicClient:
    def __init__(self, server: Server, name: str, sampling: Sampling, thinking: Block | None) -> None:
        self._server = server
        self._chat = ChatAnthropic(
            model_name=name,
            base_url=server.address,
            api_key=SecretStr("added-by-the-server-object"),
            max_tokens_to_sample=sampling.max_tokens,
            thinking=thinking,
            max_retries=0,
            timeout=None,
            stop=None,
            anthropic_proxy=None,
            http_async_client=http_client(server),
        )
        takes_sampling = (self._chat.profile or {}).get("temperature", True) and not sampling.thinking
        dropped = [] if takes_sampling else ["temperature", "top_p", "top_k"]
        # The API takes one or the other.
        dropped += ["top_p"] if sampling.temperature is not None else []
        self.sampling = sampling.model_copy(update=dict.fromkeys(dropped))
        self._turns: dict[tuple[str, ...], list[Block]] = {}
        """By the ids of their calls: turns with signed thinking, which must go back unchanged."""

    def check(self) -> None:
        """Raises ValueError if LangChain knows that the model refuses these settings."""
        self._chat._get_request_payload("Hi")

    async def send(self, request: Request, builder: ReplyBuilder) -> None:
        body = json.dumps(self._body(request)).encode()
        reader = EventReader(self._server, builder)
        url = f"{self._server.address}/v1/messages"
        response = await post(self._chat._async_client, url, body, APIConnectionError)
        async with contextlib.aclosing(response):
            await read_frames(response.aiter_raw(), reader.read, builder.flush, events=True)
        if builder.calls and reader.thought:
            self._turns[builder.calls.ids] = reader.blocks()
            if len(self._turns) > _TURNS_KEPT:
                del self._turns[next(iter(self._turns))]

    def _body(self, request: Request) -> dict[str, Any]:
        options = self.sampling.model_dump(include={"temperature", "top_p", "top_k"}, exclude_none=True)
        if request.tools:
            options["tools"] = list(map(convert_to_anthropic_tool, tools_of(request)))
            options["tool_choice"] = {"type": "any"} if request.require_tool else None
            # Each step of a tool loop repeats the last. A single call would only pay for the write.
            options["cache_control"] = {"type": "ephemeral"}
        if request.json_schema:
            options["response_format"] = request.json_schema
        try:
            body = self._chat._get_request_payload(
                self._messages(request), stop=list(request.stop) or None, stream=True, **options
            )
        except ValueError as error:
            raise Unsupported(["schema"], ProviderError(self._server.quote(error))) from None
        extra: dict[str, Any] = body.pop("extra_body", {})
        return body | extra

    def _messages(self, request: Request) -> list[BaseMessage]:
        messages, opening = messages_of(request), True
        for position, message in enumerate(messages):
            opening = opening and message.type == "system"
            if message.type == "system" and not opening:
                # The API has one system prompt, before the first turn.
                messages[position] = HumanMessage(message.content)
            elif isinstance(message, AIMessage):
                blocks = self._turns.get(tuple(call["id"] or "" for call in message.tool_calls))
                messages[position] = message.model_copy(update={"content": blocks}) if blocks else message
        return messages
