"""The adapter for ChatAnthropic, and the only place that touches its private attributes.

ChatAnthropic converts the messages and settings to a request body (`_get_request_payload`), and says which
models refuse which settings. Its SDK client (`_async_client`) adds its headers and hands the request to our
transport. We do the rest: the connection, the key, retries, reading the stream, and sending signed thinking
back. Its own `astream` is not used, because it builds a validated object for every chunk.
"""

from collections import defaultdict
from typing import Any

from anthropic import APIConnectionError
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.chat_models import convert_to_anthropic_tool
from langchain_core.messages import BaseMessage, HumanMessage
from pydantic import SecretStr

from bakeoff.core.errors import ProviderError
from bakeoff.core.model import Request, Sampling
from bakeoff.providers.adapters import http_client, messages_of, stream_events, tools_of
from bakeoff.providers.adapting import AdaptingClient
from bakeoff.providers.failures import Feature, MalformedToolCall, Unsupported
from bakeoff.providers.reply_builder import ReplyBuilder
from bakeoff.providers.server import Server

Block = dict[str, Any]
_CUT = ("max_tokens", "model_context_window_exceeded")


class AnthropicClient(AdaptingClient):
    def __init__(self, server: Server, name: str, sampling: Sampling, thinking: Block | None) -> None:
        """Raises ValueError if LangChain knows that the model refuses these settings."""
        self._server = server
        adaptive = thinking is not None and thinking["type"] == "adaptive"
        self._chat = ChatAnthropic(
            model_name=name,
            base_url=server.address,
            api_key=SecretStr("added-by-the-server-object"),
            max_tokens_to_sample=sampling.max_tokens,
            thinking=thinking,
            effort=sampling.thinking if adaptive and isinstance(sampling.thinking, str) else None,
            max_retries=0,
            timeout=None,
            stop=None,
            anthropic_proxy=None,
            http_async_client=http_client(server),
        )
        self._chat._get_request_payload("Hi")
        self.known = bool(self._chat.profile)
        takes_sampling = (self._chat.profile or {}).get("temperature", True) and not sampling.thinking
        dropped = [] if takes_sampling else ["temperature", "top_p", "top_k"]
        # The API takes a temperature or top_p, but not both.
        dropped += ["top_p"] if sampling.temperature is not None else []
        super().__init__(sampling.model_copy(update=dict.fromkeys(dropped)))

    async def _send(
        self, request: Request, builder: ReplyBuilder, sampling: Sampling, forms: set[Feature]
    ) -> None:
        try:
            await self._stream(self._body(request, sampling, thoughts=True), builder)
        except Unsupported as refusal:
            if "thoughts" not in refusal.suspects:
                raise
            # The agent has changed its history, or a reply came from the cache. No thinking at all is accepted.
            await self._stream(self._body(request, sampling, thoughts=False), builder)

    async def _stream(self, body: dict[str, Any], builder: ReplyBuilder) -> None:
        url, reader = f"{self._server.address}/v1/messages", EventReader(self._server, builder)
        await stream_events(
            self._chat._async_client, APIConnectionError, url, body, reader.read, builder.flush
        )
        if reader.thought and builder.finish == "stop":
            builder.native_thought = reader.blocks()

    def _body(self, request: Request, sampling: Sampling, thoughts: bool) -> dict[str, Any]:
        options = sampling.model_dump(
            include={"temperature", "top_p", "top_k", "max_tokens"}, exclude_none=True
        )
        if request.tools:
            options["tools"] = list(map(convert_to_anthropic_tool, tools_of(request)))
            options["tool_choice"] = {"type": "any"} if request.require_tool else None
            # A tool loop repeats its prompt, so caching pays. A single call would only pay to fill the cache.
            options["cache_control"] = {"type": "ephemeral"}
        if request.json_schema:
            options["response_format"] = request.json_schema
        try:
            body = self._chat._get_request_payload(
                self._messages(request, thoughts), stop=list(request.stop) or None, stream=True, **options
            )
        except ValueError as error:
            raise Unsupported(["json_schema"], ProviderError(self._server.quote(error))) from None
        if sampling.thinking is None:  # it may have been refused since the chat model was built
            body.pop("thinking", None)
        extra: dict[str, Any] = body.pop("extra_body", {})
        return body | extra

    def _messages(self, request: Request, thoughts: bool) -> list[BaseMessage]:
        messages, opening = messages_of(request), True
        for position, message in enumerate(messages):
            opening = opening and message.type == "system"
            if message.type == "system" and not opening:
                # The API has one system prompt, before the first turn.
                messages[position] = HumanMessage(message.content)
            elif thoughts and (thought := request.messages[position].thought) and thought.native:
                messages[position] = message.model_copy(update={"content": thought.native})
        return messages


class EventReader:
    """Reads the events of one stream into a ReplyBuilder, and keeps the turn's content blocks."""

    def __init__(self, server: Server, builder: ReplyBuilder) -> None:
        self.thought = False
        self._server, self._builder = server, builder
        self._blocks: dict[int, Block] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
        self._usage: dict[str, Any] = {}

    def read(self, event: dict[str, Any]) -> bool:
        match event.get("type"):
            case "content_block_delta":
                self._add(event["index"], event["delta"])
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "message_start":
                self._usage = event["message"].get("usage") or {}
            case "message_delta":
                self._end(event["delta"].get("stop_reason"), event.get("usage") or {})
            case "message_stop":
                return True
            case "error":
                raise self._server.stream_error(event["error"])
        return False

    def blocks(self) -> list[Block]:
        """The content blocks of the finished turn, in the form in which they are sent back."""
        for (index, kind), pieces in self._pieces.items():
            self._blocks[index][kind] = self._blocks[index].get(kind, "") + "".join(pieces)
        return [block for block in self._blocks.values() if block.get("text") != ""]

    def _start(self, index: int, block: Block) -> None:
        self._blocks[index] = block
        self.thought = self.thought or "thinking" in block["type"]
        if block["type"] == "tool_use":
            self._builder.call(index, None, block["name"], block.get("input") or "")
            block["id"] = self._builder.calls.ids[-1]
        elif block["type"] in ("text", "thinking"):
            self._builder.write(block["type"], block.get(block["type"]))

    def _add(self, index: int, delta: dict[str, Any]) -> None:
        if index not in self._blocks:
            raise LookupError("a piece of a block that never began")
        kind = delta["type"].removesuffix("_delta")
        if kind == "input_json":
            self._builder.call(index, None, "", delta["partial_json"])
        elif kind in ("text", "thinking", "signature") and delta[kind]:
            self._pieces[index, kind].append(delta[kind])
            if kind != "signature":
                self._builder.write(kind, delta[kind])

    def _end(self, reason: str | None, usage: dict[str, Any]) -> None:
        if reason == "refusal":
            raise ProviderError("The provider's content filter stopped the reply.")
        # After a time-out on the server the reply is unfinished, so the try counts as broken off.
        if reason and reason != "server_timeout":
            self._builder.finish = "length" if reason in _CUT else "stop"
        self._usage |= {key: value for key, value in usage.items() if value is not None}
        fresh, cached, stored = (
            self._usage.get(f"{kind}input_tokens") for kind in ("", "cache_read_", "cache_creation_")
        )
        # Anthropic's input_tokens leaves out the tokens read from and written to the cache.
        sent = None if fresh is None else fresh + (cached or 0) + (stored or 0)
        thinking = (usage.get("output_tokens_details") or {}).get("thinking_tokens")
        self._builder.count(sent, usage.get("output_tokens"), cached, stored, thinking)
        if reason == "schema_enforcement_failed":
            self._builder.discard()
            raise MalformedToolCall("The model's output did not match its schema.")
