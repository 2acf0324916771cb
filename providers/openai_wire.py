"""OpenAI's chat completions. ChatOpenAI builds and sends the request; the frames are read here, once."""

import json
from functools import partial
from typing import Any

import httpx2
import openai
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from bakeoff.core.errors import ProviderError
from bakeoff.core.model import Request, Sampling, Usage
from bakeoff.providers.draft import Draft
from bakeoff.providers.langchain_messages import messages_of, tools_of
from bakeoff.providers.server import MISSHAPEN, Server, garbled, read_lines


class OpenAIWire:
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
            timeout=server.http.timeout,
            use_responses_api=False,
            http_async_client=server.http,
            # The blocking client is never used; a transport spares it loading certificates.
            http_client=httpx2.Client(transport=httpx2.BaseTransport()),
        )
        # ChatOpenAI drops the temperature for models that refuse one.
        self.sampling = sampling.model_copy(update={"temperature": self._chat.temperature})

    async def send(self, request: Request, draft: Draft) -> None:
        try:
            response = await self._chat.root_async_client.post(
                "/chat/completions",
                content=json.dumps(self._body(request)).encode(),
                cast_to=httpx2.Response,
                stream=True,
                options={"headers": {"Content-Type": "application/json"}},
            )
        except openai.APIStatusError as error:
            raise self._server.refusal(error.response) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise self._server.broken(error.__cause__ or error) from None
        try:
            with self._server.reading():
                await read_lines(response.aiter_bytes(), partial(self._read, draft))
        finally:
            await response.aclose()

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
            # Other servers know only the older name, and ignore the newer one without a word.
            body["max_tokens"] = body.pop("max_completion_tokens", None)
        return {key: value for key, value in body.items() if value is not None}

    def _read(self, draft: Draft, line: bytes) -> None:
        # Comments that keep the connection open are no sign that the model is working.
        if not line.startswith(b"data:"):
            return
        draft.frame()
        data = line[5:].strip()
        if data in (b"[DONE]", b""):
            return
        try:
            frame = json.loads(data.decode())
            if frame.get("error"):
                raise self._server.stream_error(frame["error"])
            if choices := frame.get("choices"):
                _read_choice(draft, choices[0])
            if usage := frame.get("usage"):
                draft.usage = Usage(
                    tokens_in=usage.get("prompt_tokens"),
                    tokens_out=usage.get("completion_tokens"),
                    tokens_cached=(usage.get("prompt_tokens_details") or {}).get("cached_tokens"),
                )
        except MISSHAPEN:
            raise garbled() from None


def _read_choice(draft: Draft, choice: dict[str, Any]) -> None:
    delta = choice.get("delta") or {}
    if thinking := delta.get("reasoning_content") or delta.get("reasoning"):
        draft.thinking(thinking)
    if text := delta.get("content") or delta.get("refusal"):
        draft.text(text)
    for call in delta.get("tool_calls") or ():
        function = call.get("function") or {}
        arguments = function.get("arguments")
        name = function.get("name") or ""
        draft.call(call.get("index"), call.get("id"), name, "" if arguments is None else arguments)
    match choice.get("finish_reason"):
        case None | "" | "error" | "abort":
            pass  # Unless a real reason follows, the try counts as broken off.
        case "content_filter":
            raise ProviderError("The provider's content filter stopped the reply.")
        case reason:
            draft.finish = "length" if reason in ("length", "model_length", "max_tokens") else "stop"
