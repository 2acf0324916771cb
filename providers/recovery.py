"""Finding the tool calls that a model wrote as text."""

import itertools
import re
from collections.abc import Collection
from typing import Any

from bakeoff.core.model import ToolCall
from bakeoff.providers.calls import DECODER, tool_call

_OBJECT = re.compile(r'\{\s*"')
_NAMED = re.compile(r'\{\s*"(?:name|tool)"\s*:\s*"([\w.-]+)"\s*,\s*"(?:arguments|parameters|args)"\s*:')
_CALL_END = re.compile(r"</tool_call>|```|\Z")
_MARK = "\ufdd0"  # a non-character, which stands in for each call while its wrapping is removed
_CALLS = rf"{_MARK}(?:[\s,]*{_MARK})*"
_WRAPPINGS = [
    re.compile(rf"\[\s*{_CALLS}\s*\]"),
    re.compile(rf"```\w*\s*{_CALLS}\s*(?:```|\Z)"),
    re.compile(rf"(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>)\s*{_CALLS}(?:\s*</tool_call>)?"),
]
# Each failed parse may read to the end of the text, so their number is bounded.
_MOST_FAILURES = 100


def recover(text: str, tools: Collection[str]) -> tuple[str, list[ToolCall]]:
    """The calls written in `text`, bare, fenced or tagged, and the text without them."""
    calls: list[ToolCall] = []
    kept: list[str] = []
    position = copied = 0
    failures = itertools.count()
    while found := _OBJECT.search(text, position):
        start = found.start()
        try:
            value, position = DECODER.raw_decode(text, start)
            call = _as_call(value, tools)
        except (ValueError, RecursionError):
            if next(failures) > _MOST_FAILURES:
                break
            call, position = _broken_call(text, start, tools)
        if call:
            calls.append(call)
            kept.append(text[copied:start])
            copied = position
    if not calls:
        return text, []
    rest = _MARK.join([*kept, text[copied:]])
    for wrapping in _WRAPPINGS:
        rest = wrapping.sub(_MARK, rest)
    return re.sub(_CALLS, "", rest).strip(), calls


def _as_call(value: Any, tools: Collection[str]) -> ToolCall | None:
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("function"), dict):
        value = value["function"]
    name = value.get("name", value.get("tool"))
    if not isinstance(name, str) or not name.isprintable():
        return None
    if "description" in value and "arguments" not in value:
        return None  # the model is quoting a tool's definition
    # An unknown name counts only in the plainest form, so that an answer in JSON stays an answer.
    for key in ("arguments", "parameters", "args") if name in tools else ("arguments",):
        if key in value and (name in tools or isinstance(value[key], dict)):
            return tool_call(name, value[key], recovered=True)
    return None


def _broken_call(text: str, start: int, tools: Collection[str]) -> tuple[ToolCall | None, int]:
    """A call that is not valid JSON is still no answer: it goes back to the model as an error."""
    named = _NAMED.match(text, start)
    end = named and _CALL_END.search(text, named.end())
    if not named or not end or named[1] not in tools:
        return None, start + 1
    return tool_call(named[1], text[named.end() : end.start()].strip() or "{", recovered=True), end.start()
