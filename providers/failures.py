"""Classifies a model server's errors: retry, retry without a feature, blame the model, or give up."""

import re
from typing import Literal

from bakeoff.core.errors import ContextOverflow, ProviderError
from bakeoff.core.retry import Transient, is_transient, parse_retry_after

Feature = Literal["tools", "json_schema", "require_tool", "seed"]
"""A field of a Request that a server may refuse."""

_OVERFLOW = re.compile(
    r"context[ _](length|window|size|limit)|maximum model length|(prompt|input) is too long|reduce the length"
    r"|prompt sequence length is greater",
    re.I,
)
_NO_CREDIT = re.compile(r"insufficient_quota|exceeded your current quota", re.I)
_MALFORMED_CALL = re.compile(r"error parsing tool call|failed to (call a function|parse tool call)", re.I)
# One message can match two features, so the one that costs less to drop comes first.
_FEATURES: dict[Feature, re.Pattern[str]] = {
    "require_tool": re.compile(r"tool.choice", re.I),
    "tools": re.compile(
        r"not support (tool|function)|tools? .{0,30}not supported|auto-tool-choice|--jinja|support tool use",
        re.I,
    ),
    "json_schema": re.compile(r"response.format|output.(config|format)|json.schema|grammar", re.I),
    "seed": re.compile(r"\bseed\b", re.I),
}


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


def classify(message: str, status: int | None = None, retry_after: str | None = None) -> Exception:
    """The exception for an error that a server reported. `status` is None for an error inside a stream."""
    if status != 429 and _OVERFLOW.search(message):
        return ContextOverflow(message)
    if "token repeat limit" in message:
        return Cut("repetition")
    if _MALFORMED_CALL.search(message):
        return MalformedToolCall(message)
    transient = status is None or is_transient(status)
    failure: Exception = ProviderError(message)
    if transient and not _NO_CREDIT.search(message):
        failure = Transient(message, parse_retry_after(retry_after))
    suspects = [feature for feature, pattern in _FEATURES.items() if pattern.search(message)]
    return Unsupported(suspects, failure) if suspects and status in (400, 404, 422, 500) else failure
