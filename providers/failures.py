"""Classifies a model server's errors: retry, retry without a feature, blame the model, or give up."""

import re
from typing import Literal

from bakeoff.core.errors import ContextOverflow, ProviderError
from bakeoff.core.retry import Transient, is_transient, parse_retry_after

RequestField = Literal["tools", "json_schema", "require_tool", "seed", "stop"]
Setting = Literal["temperature", "top_p", "top_k", "thinking"]
Form = Literal["chat_completions", "max_tokens", "thoughts", "missing_thoughts"]
"""How a request is written: its API, the older name of the output limit, earlier thinking or the lack of it."""
Feature = RequestField | Setting | Form
"""Something about a request that a server may refuse."""

_OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|maximum model length|(prompt|input) is too long|reduce the length"
    r"|prompt sequence length is greater",
    re.I,
)
_NO_CREDIT = re.compile(r"insufficient_quota|exceeded your current quota", re.I)
# Gemini words a limit per minute like a lack of credit, and states the wait in the body.
_RETRY_DELAY = re.compile(r'(?:"retryDelay":\s*"|Please retry in )(\d+(?:\.\d+)?)s')

_MALFORMED_CALL = re.compile(
    # Ollama's parser for gpt-oss, and llama.cpp, alone or inside Ollama
    r"error parsing tool call|failed to parse (tool call|input at pos)|invalid tool call arguments"
    r"|does not match the expected \S+ format|invalid diff: "
    # Groq
    r"|failed to call a function|tool_use_failed|output_parse_failed|json_validate_failed"
    # vLLM's parser for gpt-oss
    r"|unexpected tokens remaining in message header|while expecting start token",
    re.I,
)
# Ollama passes on the error of a model's parser as it is. Its own faults with the same words have a prefix.
_OLLAMA_PARSER_ERROR = re.compile(
    r"XML syntax error|expected element type|xml: |(unexpected )?EOF$"
    r"|invalid character '|unexpected end of JSON input|json: cannot unmarshal"
    r"|failed to parse (JSON|XML|Laguna|function call|arguments)|tool '.*' not found"
    r"|empty (function|Laguna tool call|Glimmer function) name|incomplete GLM tool call|mismatched arg_key"
    r"|(undeclared|parse) Glimmer|Glimmer recipient"
)


def _refused(name: str) -> str:
    """A value that is only out of range must not match: that is for the user to correct."""
    words = "unsupported|not support|unknown|unrecognized|not allowed|not permitted|deprecated|only \\S+ is allowed"
    return rf"^(?=.*\b{name}\b)(?=.*({words}))"


# One message can match two features, so the one that costs less to drop comes first.
_PATTERNS: dict[Feature, str] = {
    "chat_completions": r"v1/responses|responses (api|endpoint)",
    "max_tokens": r"use .?max_completion_tokens",
    "missing_thoughts": r"must be passed back|missing.{0,20}(reasoning_content|thought_signature)|content is missing",
    "thoughts": r"reasoning_content|extra_content|encrypted.content|.reasoning. is unsupported|thinking.? blocks?",
    "require_tool": r"tool.choice",
    "tools": r"not support (tool|function)|tools? .{0,30}not supported|auto-tool-choice|--jinja|support tool use",
    "json_schema": r"response.format|output.(config|format)|text\.format|json.schema|grammar",
    "seed": r"\bseed\b",
    "stop": _refused("stop"),
    "temperature": _refused("temperature"),
    "top_p": _refused("top_p"),
    "top_k": _refused("top_k"),
    "thinking": r"reasoning.?(effort|value)|chat_template_kwargs|" + _refused("think(ing)?"),
}
_FEATURES = {feature: re.compile(pattern, re.I) for feature, pattern in _PATTERNS.items()}


class Unsupported(Exception):
    """The server seems to refuse one of `suspects`. If the request used none of them, `otherwise` is raised."""

    def __init__(self, suspects: list[Feature], otherwise: Exception) -> None:
        self.suspects, self.otherwise = suspects, otherwise


class MalformedToolCall(Exception):
    """The model wrote a tool call that the server cannot read. That counts as the model's failure."""


class Cut(Exception):
    """The reply was cut off because the model would not stop. That is its failure, so there is no retry."""

    def __init__(self, finish: Literal["length", "repetition"]) -> None:
        self.finish = finish


def classify(
    message: str, words: str = "", body: str = "", status: int | None = None, retry_after: str | None = None
) -> Exception:
    """The exception for an error that a server reported. `status` is None for an error inside a stream.

    `message` is for the user, `words` is the server's own message, and `body` is all that it sent.
    """
    words = words or message
    body = body or words
    # First, because these errors quote the model, which may have written anything.
    if _MALFORMED_CALL.search(body) or (status in (None, 500) and _OLLAMA_PARSER_ERROR.match(words)):
        return MalformedToolCall(message)
    if status != 429 and _OVERFLOW.search(words):
        return ContextOverflow(message)
    if "token repeat limit" in words:
        return Cut("repetition")
    failure: Exception = ProviderError(message)
    delay = _RETRY_DELAY.search(body)
    used_up = "PerDay" in body or (_NO_CREDIT.search(body) and not delay and "PerMinute" not in body)
    if (status is None or is_transient(status)) and not used_up:
        failure = Transient(message, float(delay[1]) if delay else parse_retry_after(retry_after))
    suspects = [feature for feature, pattern in _FEATURES.items() if pattern.search(words)]
    if "chat_completions" in suspects:
        suspects = ["chat_completions"]  # the model does take the tools or the setting, through the other API
    return Unsupported(suspects, failure) if suspects and status in (400, 404, 422, 500) else failure
