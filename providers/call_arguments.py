"""Reads the arguments of a tool call that a model wrote as text. They are parsed, never evaluated.

Each reader takes the text, the place where the arguments start, and the tool's declared parameters. It returns
the arguments, and the place where the call ends. Arguments that cannot be read come back as their text.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bakeoff.providers.tool_calls import DECODER

Properties = Mapping[str, Any]
Read = tuple[dict[str, Any] | str, int]
Reader = Callable[[str, int, Properties], Read]

_UNREADABLE = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)
_CALL_END = re.compile(r"</(?:tool_call|function\w*)>|<tool_call\|>|<[|｜]\w|\[TOOL_CALLS\]|```|\Z")
_JSON_WORDS = {"true": True, "false": False, "null": None}


def unreadable(text: str, start: int) -> tuple[str, int]:
    """The text of broken arguments, which run to the next marker."""
    end = _CALL_END.search(text, start)
    stop = end.start() if end else len(text)
    return text[start:stop].strip() or "{", stop


def json_object(text: str, start: int, _: Properties) -> Read:
    try:
        value, end = DECODER.raw_decode(text, start)
    except _UNREADABLE:
        return unreadable(text, start)
    return value if isinstance(value, dict) else text[start:end], end


_GEMMA_PART = re.compile(
    r'(?P<quote><\|"\|>|<escape>)(?P<text>.*?)(?P=quote)|"(?:\\.|[^"\\])*"|(?P<key>[\w$.-]+)(?=\s*:)|[\w.+-]+|.',
    re.S,
)


def gemma_object(text: str, start: int, _: Properties) -> Read:
    """Like JSON, but keys are bare and strings stand between special tokens."""
    parts, depth = [], 0
    for part in _GEMMA_PART.finditer(text, start):
        parts.append(json.dumps(part["key"] or part["text"]) if part["key"] or part["quote"] else part[0])
        depth += (part[0] == "{") - (part[0] == "}")
        if not depth:
            return "".join(parts), part.end()
        if part[0] == "<":
            break
    return unreadable(text, start)


_PYTHON_PART = re.compile(r"""('{3}|"{3}|'|")(?:\\.|(?!\1)[^\\])*+(?:\1|\Z)|[()]""", re.S)


def python_keywords(text: str, start: int, _: Properties) -> Read:
    """`(city="Oslo", days=2)`, with literal values only."""
    depth = 0
    for part in _PYTHON_PART.finditer(text, start):
        depth += (part[0] == "(") - (part[0] == ")")
        if not depth:
            source = text[start : part.end()]
            try:
                return _keywords(source), part.end()
            except _UNREADABLE:
                return source, part.end()
    return unreadable(text, start)


def _keywords(source: str) -> dict[str, Any]:
    call = _parsed(f"tool{source}")
    if not isinstance(call, ast.Call) or call.args or not all(each.arg for each in call.keywords):
        raise ValueError("not keywords alone")
    return {str(each.arg): _literal(each.value) for each in call.keywords}


def _parsed(source: str) -> ast.expr:
    # Python would print a warning for an escape such as \d in a string.
    with warnings.catch_warnings(action="ignore"):
        return _JsonWords().visit(ast.parse(source, mode="eval").body)  # type: ignore[no-any-return]


def _literal(node: ast.expr) -> Any:
    """Raises TypeError for a value that JSON lacks, such as a set."""
    return json.loads(json.dumps(ast.literal_eval(node)))


class _JsonWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(_JSON_WORDS[node.id]) if node.id in _JSON_WORDS else node


@dataclass(frozen=True)
class Tags:
    """Each argument stands between tags of its own. All three fields are patterns."""

    opening: str
    """Its one group is the argument's name."""
    closing: str
    call_end: str

    def __call__(self, text: str, start: int, properties: Properties) -> Read:
        opening, call_end = (re.compile(rf"\s*(?:{each})") for each in (self.opening, self.call_end))
        # Models leave closing tags out, so a value also ends where the next argument begins or the call ends.
        closing, sudden = re.compile(self.closing), re.compile(f"{self.opening}|{self.call_end}")
        arguments, position = {}, start
        while opened := opening.match(text, position):
            following = opening.search(text, opened.end())
            closed = closing.search(text, opened.end(), following.end() if following else len(text))
            if not (stop := closed or sudden.search(text, opened.end())):
                return text[start:], len(text)
            name = opened[1].strip()
            arguments[name] = _typed(text[opened.end() : stop.start()], properties.get(name))
            position = stop.end() if closed else stop.start()
        if ended := call_end.match(text, position):
            return arguments, ended.end()
        if arguments and not text[position:].strip():
            return arguments, len(text)
        ended = re.compile(self.call_end).search(text, position)
        return text[start : ended.start() if ended else None] or "{", ended.end() if ended else len(text)


_ELEMENT = re.compile(r"\]<\]minimax\[>\[<(/?)([^<>]+)>")


def minimax_elements(text: str, start: int, properties: Properties) -> Read:
    """Nested elements that are named after the arguments. A list's elements are named `item`."""
    stack: list[tuple[str, int, Any, list[tuple[str, Any]]]] = [
        ("invoke", start, {"properties": properties}, [])
    ]
    for tag in _ELEMENT.finditer(text, start):
        name, opened, schema, children = stack[-1]
        if not tag[1]:
            inner = schema.get("items") or properties_of(schema).get(tag[2])
            stack.append((tag[2], tag.end(), inner if isinstance(inner, dict) else {}, []))
            continue
        if tag[2] != stack.pop()[0]:
            break
        if not stack:
            return dict(children), tag.end()
        value = dict(children) if children else _typed(text[opened : tag.start()], schema)
        is_list = children and all(child == "item" for child, _ in children)
        stack[-1][3].append((name, [each for _, each in children] if is_list else value))
    return text[start:] or "{", len(text)


def properties_of(schema: object) -> Properties:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    return properties if isinstance(properties, dict) else {}


def _typed(raw: str, schema: object) -> Any:
    """Tags do not say whether 42 is a number or a string, so the tool's schema decides."""
    raw = raw.removeprefix("\n").removesuffix("\n")
    if raw.startswith("<![CDATA[") and raw.endswith("]]>"):
        raw = raw[len("<![CDATA[") : -len("]]>")]
    options = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    kinds = str([each.get("type") for each in options if isinstance(each, dict)])
    if "string" in kinds or not re.search("integer|number|boolean|array|object", kinds):
        return None if raw == "null" and "null" in kinds else raw
    try:
        return DECODER.decode(raw)
    except _UNREADABLE:
        try:
            return _literal(_parsed(raw.strip()))
        except _UNREADABLE:
            return raw
