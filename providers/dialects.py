"""Recovers tool calls from a reply's text, in the forms that each family of models is trained to write."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from bakeoff.core.model import ToolCall
from bakeoff.core.text import encodable
from bakeoff.providers.call_arguments import (
    Reader,
    Tags,
    gemma_object,
    json_object,
    minimax_elements,
    properties_of,
    python_keywords,
    unreadable,
)
from bakeoff.providers.tool_calls import DECODER, tool_call

Schemas = Mapping[str, object]
"""The schema of each offered tool's parameters, by the tool's name."""


class Dialect(NamedTuple):
    models: str
    opening: str
    """A pattern that ends where the arguments start. NAME stands for the tool's name."""
    arguments: Reader
    marked: bool = True
    """Whether the opening can only be a call. If not, it counts only with the name of an offered tool."""
    then: str | None = None
    """The opening of a further call in the same list."""


_XML = r"(?:\w+:|｜DSML｜ ?)?"
_NEXT_IN_LIST = r"[\s,]*NAME(?=\()"
DIALECTS = (
    Dialect("Mistral", r"\[TOOL_CALLS\]\s*NAME(?:\[CALL_ID\]\w*)?(?:\[ARGS\]\s*|(?=\{))", json_object),
    Dialect(
        "gpt-oss",
        r"(?:<\|channel\|>\w+ )?to=functions\.NAME(?:<\|(?:channel|constrain)\|>|[\w ]){0,40}?<\|message\|>\s*",
        json_object,
    ),
    Dialect(
        "DeepSeek V3, Cogito", r"<｜tool▁call▁begin｜>function<｜tool▁sep｜>NAME\s*```json\s*", json_object
    ),
    Dialect("DeepSeek V3.1", r"<｜tool▁call▁begin｜>NAME<｜tool▁sep｜>\s*", json_object),
    Dialect(
        "Kimi K2",
        r"<\|tool_call_begin\|>\s*(?:functions\.)?NAME:\d+\s*<\|tool_call_argument_begin\|>\s*",
        json_object,
    ),
    Dialect("Kimi K3", r'<\|open\|>call tool="NAME"[^<]*<\|sep\|><\|open\|>json[^<]*<\|sep\|>', json_object),
    Dialect("Llama 3.1", r"<function=NAME>\s*(?=\{)", json_object),
    Dialect("Laguna", r"<tool_call>\s*NAME\s*(?=\{)", json_object),
    Dialect("Apertus", r'<\|tools_prefix\|>\[\s*\{"NAME":\s*', json_object, then=r'\s*\},\s*\{"NAME":\s*'),
    Dialect("Gemma", r"(?:<\|tool_call>|<start_function_call>)\s*call:NAME(?=\{)", gemma_object),
    Dialect(
        "Qwen3-Coder, Qwen3.5, Nemotron, Seed, Step 3.5",
        r"<function=NAME>",
        Tags(r"<parameter=([^<>]+)>", "</parameter>", r"</function>|</(?:seed:)?tool_call>"),
    ),
    Dialect(
        "GLM, Laguna, Hunyuan",
        r"<tool_call>\s*NAME\s*(?:<tool_sep>\s*)?(?=<arg_key>|</tool_call>)",
        Tags(r"<arg_key>([^<>]+)</arg_key>\s*<arg_value>", "</arg_value>", "</tool_call>"),
    ),
    Dialect("MiniMax M3", r'\]<\]minimax\[>\[<invoke name="NAME">', minimax_elements),
    Dialect(
        "DeepSeek V3.2 and V4, MiniMax M2, Step 3, Glimmer",
        rf'(?:function<｜tool_sep｜>)?<{_XML}invoke name="NAME">',
        Tags(rf'<{_XML}parameter name="([^"<>]+)"[^<>]*>', rf"</{_XML}parameter>", rf"</{_XML}invoke>"),
        marked=False,
    ),
    Dialect(
        "MiniCPM",
        r'<function name="NAME">',
        Tags(r'<param name="([^"<>]+)">', "</param>", "</function>"),
        marked=False,
    ),
    Dialect(
        "Kimi K3",
        r'<\|open\|>call tool="NAME"[^<]*<\|sep\|>',
        Tags(
            r'<\|open\|>argument key="([^"<>]+)"[^<]*<\|sep\|>',
            r"<\|close\|>argument<\|sep\|>",
            r"<\|close\|>call<\|sep\|>",
        ),
    ),
    Dialect(
        "Solar",
        r"<\|tool_call:start\|>NAME",
        Tags(
            r"<\|tool_arg:start\|>([^<>]+)<\|tool_arg:value\|>", r"<\|tool_arg:end\|>", r"<\|tool_call:end\|>"
        ),
    ),
    Dialect(
        "LFM2, OLMo 3, Llama 4",
        r"(?:<\|tool_call_start\|>|<function_calls>|<\|python_start\|>)\s*(?:\[\s*)?NAME(?=\()",
        python_keywords,
        then=_NEXT_IN_LIST,
    ),
    Dialect("Llama 3.2 and 4", r"(?m:^)\[\s*NAME(?=\()", python_keywords, marked=False, then=_NEXT_IN_LIST),
)
"""Tried in order. A JSON object that holds the name and the arguments, as most other models write, needs no row."""


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("NAME", r"([\w.-]{1,128}+)"))


# Each row has one group, so the number of the group that matched tells the row.
_OPENING = _compiled("|".join([*(dialect.opening for dialect in DIALECTS), r'\{\s*"']))
_NAMED = _compiled(r'\{\s*"(?:name|tool)"\s*:\s*"NAME"\s*,\s*"(?:arguments|parameters|args)"\s*:')
_MARKER = (
    r"<\|(?:start|message_model)\|>(?:assistant)?|<\|(?:open|close)\|>\w+<\|sep\|>|(?:function call)?<[|｜][^<>]{1,40}>"
    rf"|(?:\]<\]minimax\[>\[)?</?{_XML}(?:tool_calls?|function(?:_calls?)?|calls|longcat_tool_call)\|?>"
    r"|<end_function_call>|\[TOOL_CALLS\]|\bfunctools"
)
_BEFORE = re.compile(rf"(?:{_MARKER}|```\w*|[\s\[])++\Z")
_AFTER = re.compile(rf"(?:{_MARKER}|```(?!\w)|[\s,}}\]])*+")
_LONGEST_WRAPPING = 200
# Each failed parse may read to the end of the text, so their number is bounded.
_MOST_FAILURES = 100
_MOST_CALLS = 1000


def recover(text: str, tools: Schemas) -> tuple[str, list[ToolCall]]:
    """The calls written in `text`, and the text without them and the markers around them."""
    calls: list[ToolCall] = []
    prose: list[str] = []
    copied = 0
    for call, start, end in _calls(text, tools):
        before = _after_call(text[copied:start]) if calls else text[:start]
        wrapping = _BEFORE.search(before, max(0, len(before) - _LONGEST_WRAPPING))
        prose.append(before[: wrapping.start()] if wrapping else before)
        calls.append(call)
        copied = end
        if len(calls) == _MOST_CALLS:
            break
    if not calls:
        return text, []
    return "\n".join(filter(None, [*prose, _after_call(text[copied:])])).strip(), calls


def _after_call(text: str) -> str:
    return _AFTER.sub("", text, count=1)


def _calls(text: str, tools: Schemas) -> Iterator[tuple[ToolCall, int, int]]:
    """Each call, with the places where it starts and ends."""
    position = failures = 0
    while failures <= _MOST_FAILURES and (found := _OPENING.search(text, position)):
        if found.lastindex is None:
            try:
                value, position = DECODER.raw_decode(text, found.start())
                call = _as_call(value, tools)
            except (ValueError, RecursionError):
                failures += 1
                call, position = _broken_call(text, found.start(), tools)
            if call:
                yield call, found.start(), position
            continue
        dialect, position = DIALECTS[found.lastindex - 1], found.end()
        while found and ((name := found[found.lastindex or 0]) in tools or dialect.marked):
            arguments, position = dialect.arguments(text, found.end(), properties_of(tools.get(name)))
            call = tool_call(encodable(name), arguments, recovered=True)
            failures += call.malformed is not None
            yield call, found.start(), position
            found = _compiled(dialect.then).match(text, position) if dialect.then else None


def _as_call(value: Any, tools: Schemas) -> ToolCall | None:
    if isinstance(value.get("function"), dict):
        value = value["function"]
    name = next((value[key] for key in ("name", "tool", "tool_name") if key in value), None)
    if not isinstance(name, str) or not name.isprintable():
        return None
    if "description" in value and "arguments" not in value:
        return None  # the model is quoting a tool's definition
    # An unknown name counts only in the plainest form, so that an answer in JSON stays an answer.
    for key in ("arguments", "parameters", "args") if name in tools else ("arguments",):
        if key in value and (name in tools or isinstance(value[key], dict)):
            return tool_call(name, value[key], recovered=True)
    return None


def _broken_call(text: str, start: int, tools: Schemas) -> tuple[ToolCall | None, int]:
    """Reads a call that is not valid JSON, so that the model gets an error and the text is not taken as its answer."""
    named = _NAMED.match(text, start)
    if not named or named[1] not in tools:
        return None, start + 1
    arguments, end = unreadable(text, named.end())
    return tool_call(named[1], arguments, recovered=True), end
