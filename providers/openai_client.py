"""The adapter for ChatOpenAI, and the only place that touches its private attributes.

ChatOpenAI converts the messages to a chat completions body (`_get_request_payload`), and knows some models that
refuse a temperature. Its SDK client adds its headers and hands the request to our transport. We do the rest: the
connection, the key, retries and reading the stream. Its own `astream` is not used: it drops reasoning, completes
cut-off tool arguments, and builds a validated object for every chunk.
"""

from functools import partial
from typing import Any

import httpx2
from langchain_openai import ChatOpenAI
from openai import APIConnectionError
from pydantic import SecretStr

from bakeoff.core.errors import ProviderError
from bakeoff.core.model import Message, Request, Sampling
from bakeoff.providers import responses
from bakeoff.providers.adapters import http_client, messages_of, stream_events, tools_of
from bakeoff.providers.adapting import AdaptingClient
from bakeoff.providers.failures import Feature, MalformedToolCall, Unsupported
from bakeoff.providers.reply_builder import ReplyBuilder
from bakeoff.providers.server import Server

# Gemini's documented stand-in for a signature that the client does not have.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class OpenAIClient(AdaptingClient):
    """Speaks chat completions until the server asks for the Responses API."""

    def __init__(
        self,
        server: Server,
        name: str,
        sampling: Sampling,
        official: bool,
        owner: str = "",
        chat: bool = True,
    ) -> None:
        """`owner` is what the server's list of models says, which tells how it takes the thinking setting."""
        self._server, self._name, self._owner = server, name, owner
        self._chat = ChatOpenAI(
            model=name,
            base_url=server.address,
            api_key=SecretStr("added-by-the-server-object"),
            temperature=sampling.temperature,
            reasoning_effort=responses.reasoning_effort(sampling),
            max_retries=0,
            use_responses_api=False,
            openai_proxy=None,
            http_async_client=http_client(server),
            # The blocking client is never used; a transport spares it loading certificates.
            http_client=httpx2.Client(transport=httpx2.BaseTransport()),
        )
        # ChatOpenAI drops the temperature for models that refuse one.
        temperature = None if sampling.temperature is None else self._chat.temperature
        forms: set[Feature] = {"thoughts", "missing_thoughts"}
        if not official:
            # Other servers know only the older name of the output limit, and silently ignore the newer one.
            forms.add("max_tokens")
        if chat:
            forms.add("chat_completions")
        super().__init__(sampling.model_copy(update={"temperature": temperature}), forms)

    async def _send(
        self, request: Request, builder: ReplyBuilder, sampling: Sampling, forms: set[Feature]
    ) -> None:
        if "chat_completions" in forms:
            path, body = "chat/completions", self._body(request, sampling, forms)
            read = partial(self._read, builder)
        elif request.stop:
            raise Unsupported(["stop"], ProviderError("The Responses API takes no stop sequences."))
        else:
            path, body = (
                "responses",
                responses.request_body(self._name, sampling, request, "thoughts" in forms),
            )
            read = partial(responses.EventReader(self._server, builder, sampling.max_tokens).read)
        body = {key: value for key, value in body.items() if value is not None}
        url = f"{self._server.address}/{path}"
        await stream_events(self._chat.root_async_client, APIConnectionError, url, body, read, builder.flush)

    def _body(self, request: Request, sampling: Sampling, forms: set[Feature]) -> dict[str, Any]:
        schema = {"type": "json_schema", "json_schema": {"name": "reply", "schema": request.json_schema}}
        body = self._chat._get_request_payload(
            messages_of(request),
            stop=list(request.stop) or None,
            stream=True,
            stream_options={"include_usage": True},
            seed=request.seed,
            tools=tools_of(request) or None,
            tool_choice="required" if request.tools and request.require_tool else None,
            response_format=schema if request.json_schema else None,
        )
        if request.tools or any(message.calls for message in request.messages):
            for message, written in zip(request.messages, body["messages"], strict=True):
                if message.role == "assistant":
                    self._add_thought(message, written, forms)
        limit = "max_tokens" if "max_tokens" in forms else "max_completion_tokens"
        settings = {"temperature": sampling.temperature, "top_p": sampling.top_p, "top_k": sampling.top_k}
        return body | settings | {limit: sampling.max_tokens} | self._thinking(sampling)

    def _thinking(self, sampling: Sampling) -> dict[str, Any]:
        on, level = bool(sampling.thinking), sampling.thinking if isinstance(sampling.thinking, str) else None
        if sampling.thinking is not None and self._owner in ("vllm", "llamacpp", "sglang"):
            # The model's chat template has the switch, under one of these names.
            switches = {"enable_thinking": on, "thinking": on} | (
                {"reasoning_effort": level} if level else {}
            )
            return {"reasoning_effort": level, "chat_template_kwargs": switches}
        if sampling.thinking is not None and self._owner == "deepseek":
            return {"reasoning_effort": level, "thinking": {"type": "enabled" if on else "disabled"}}
        return {"reasoning_effort": responses.reasoning_effort(sampling)}

    def _add_thought(self, message: Message, written: dict[str, Any], forms: set[Feature]) -> None:
        """Thinking goes back in the field that it came in, so a server is sent none that it does not know."""
        thought, calls = message.thought, written.get("tool_calls") or []
        native: dict[str, Any] = thought.native if thought and isinstance(thought.native, dict) else {}
        if "missing_thoughts" not in forms:
            # The server insists, also for replies that came from the cache or from another model.
            if "gemini" not in self._name:
                written["reasoning_content"] = ""
            elif calls:
                calls[0]["extra_content"] = _NO_SIGNATURE
        if thought and "thoughts" in forms:
            if "field" in native:
                written[native["field"]] = thought.text
            for call in calls:
                if call["id"] in native:
                    call["extra_content"] = native[call["id"]]

    def _read(self, builder: ReplyBuilder, frame: dict[str, Any]) -> bool:
        if error := frame.get("error"):
            raise self._server.stream_error(error)
        if choices := frame.get("choices"):
            _read_delta(builder, choices[0].get("delta") or {})
            _read_finish(builder, choices[0].get("finish_reason"))
        if usage := frame.get("usage"):
            _read_usage(builder, usage)
        return False


def _read_delta(builder: ReplyBuilder, delta: dict[str, Any]) -> None:
    if thinking := delta.get("reasoning_content") or delta.get("reasoning"):
        builder.write("thinking", thinking)
        _remember(builder, "field", "reasoning_content" if delta.get("reasoning_content") else "reasoning")
    content = delta.get("content") or delta.get("refusal")
    if isinstance(content, list):  # Mistral's form
        for part in content:
            for piece in part.get("thinking") or ():
                builder.write("thinking", piece.get("text"))
            builder.write("text", part.get("text"))
    else:
        builder.write("text", content)
    for call in delta.get("tool_calls") or ():
        function = call.get("function") or {}
        arguments = function.get("arguments")
        name = function.get("name") or ""
        builder.call(call.get("index"), call.get("id"), name, "" if arguments is None else arguments)
        if signed := call.get("extra_content"):
            _remember(builder, builder.calls.ids[-1], signed)


def _remember(builder: ReplyBuilder, key: str, value: Any) -> None:
    builder.native_thought = builder.native_thought or {}
    builder.native_thought[key] = value


def _read_finish(builder: ReplyBuilder, reason: str | None) -> None:
    match reason:
        case None | "" | "error" | "abort" | "insufficient_system_resource":
            pass  # Unless a real reason follows, the try counts as broken off.
        case "content_filter":
            raise ProviderError("The provider's content filter stopped the reply.")
        case "repetition":
            builder.finish = "repetition"
        case "length" | "model_length" | "max_tokens":
            builder.finish = "length"
        case _ if "malformed_function_call" in reason.lower():
            raise MalformedToolCall("The server could not read the model's tool call.")
        case _:
            # Some gateways close with a second reason, which must not hide that the reply was cut.
            builder.finish = builder.finish or "stop"


def _read_usage(builder: ReplyBuilder, usage: dict[str, Any]) -> None:
    sent, written, total = (usage.get(f"{kind}_tokens") for kind in ("prompt", "completion", "total"))
    cache = usage.get("prompt_tokens_details") or {}
    thinking = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    # Gemini and xAI bill thinking as output, but count it only in the total.
    if type(sent) is type(written) is type(total) is int and sent and total > sent + written:
        thinking, written = total - sent - written, total - sent
    builder.count(sent, written, cache.get("cached_tokens"), cache.get("cache_write_tokens"), thinking)
