"""Reading what a LangChain model that a user's agent created itself returns, costs and raises."""

import functools
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import Generation

from bakeoff.core.errors import ContextOverflow, ProviderError
from bakeoff.core.experiment import Price
from bakeoff.core.model import Fragment, Reply, Usage
from bakeoff.engine.trial.recording.messages import calls_in
from bakeoff.engine.trial.recording.tracebacks import describe
from bakeoff.providers.cost import Pricer, pricer
from bakeoff.providers.failures import MalformedToolCall, classify

_CLIENTS = ("httpx", "httpcore", "openai", "ollama", "anthropic", "requests", "aiohttp", "botocore")
_BILLED_AT = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_FINISH_KEYS = ("finish_reason", "done_reason", "stop_reason")


def fragments(token: str, chunk: object) -> Iterator[Fragment]:
    message = getattr(chunk, "message", None)
    if not isinstance(message, AIMessageChunk):
        yield Fragment("text", str(token))
        return
    if thinking := message.additional_kwargs.get("reasoning_content"):
        yield Fragment("thinking", str(thinking))
    if message.text:
        yield Fragment("text", str(message.text))
    for position, call in enumerate(message.tool_call_chunks):
        yield Fragment("tool", call["args"] or "", call["index"] or position, call["name"] or "")


def reply_of(generation: Generation, ref: str, prices: Mapping[str, Price], **timing: Any) -> Reply:
    message = getattr(generation, "message", None)
    if not isinstance(message, AIMessage):
        message = AIMessage(generation.text)
    facts = {**(generation.generation_info or {}), **message.response_metadata}
    cut = any(str(facts.get(key)).lower().startswith(("length", "max_tokens")) for key in _FINISH_KEYS)
    usage = Usage()
    if counts := message.usage_metadata:
        cached = counts.get("input_token_details", {}).get("cache_read")
        usage = Usage(
            tokens_in=counts["input_tokens"], tokens_out=counts["output_tokens"], tokens_cached=cached
        )
    return Reply(
        text=str(message.text),
        thinking=str(message.additional_kwargs.get("reasoning_content") or ""),
        calls=() if cut else calls_in(message),
        finish="length" if cut else "stop",
        usage=usage.model_copy(update={"cost_usd": _pricer(ref, prices.get(ref))(usage)}),
        **timing,
    )


@functools.cache
def _pricer(ref: str, price: Price | None) -> Pricer:
    provider, _, name = ref.partition(":")
    if price or provider == "ollama":
        return pricer(name, None, price)
    address = os.environ.get(f"{provider.upper()}_BASE_URL") or _BILLED_AT.get(provider)
    return pricer(name, address, None) if address else lambda _: None


def as_outcome(error: BaseException | None) -> Exception | None:
    """Turns an HTTP or model client's exception into bakeoff's, so that it is not counted as the agent's fault."""
    origins = [kind.__module__ for kind in type(error).__mro__]
    from_client = isinstance(error, ConnectionError) or any(name.startswith(_CLIENTS) for name in origins)
    if error is None or not from_client:
        return None
    kind = classify(str(error), str(getattr(error, "error", error)), str(error))
    if isinstance(kind, MalformedToolCall):
        return None  # the server could not parse what the model wrote, which is the model's fault
    if isinstance(kind, ContextOverflow):
        return ContextOverflow(f"The prompt outgrew the context of the agent's own model: {describe(error)}")
    return ProviderError(f"A server that the agent calls failed: {describe(error)}")


def keep_streamed_usage() -> None:
    """We make a user's ChatOpenAI stream, and with a base URL it then asks for no token counts."""
    client = getattr(sys.modules.get("langchain_openai.chat_models.base"), "BaseChatOpenAI", None)
    decide = getattr(client, "_should_stream_usage", None)
    if client is None or decide is None or hasattr(decide, "__wrapped__"):
        return

    @functools.wraps(decide)
    def unless_refused(model: Any, *args: Any, **kwargs: Any) -> bool:
        return model.stream_usage is None or bool(decide(model, *args, **kwargs))

    client._should_stream_usage = unless_refused
