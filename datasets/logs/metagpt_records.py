"""The records of a MetaGPT log, and the Python literals in them."""

import ast
import re
import warnings
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

# A line of a tool's output can look like a record of some other program, so the module counts too.
_HEAD = (
    r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}) \| ([A-Z]+) *\| (?:metagpt[\w.]*|__main__):([\w<>]+):\d+ - ?"
)
_FIRST, _NEXT = re.compile(_HEAD), re.compile(r"\n" + _HEAD)
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_STRING = re.compile(r"""'(?:[^'\\\n]++|\\.)*+'?|"(?:[^"\\\n]++|\\.)*+"?""")
"""The closing quote is optional, or a string that lacks it would be scanned again from each quote in it."""
_MOST_SIGNS = 500_000
"""Commas and operators in a literal. Python's parser needs hundreds of bytes for each."""


class Entry(NamedTuple):
    time: float
    level: str
    function: str
    text: str


def is_log(text: str) -> bool:
    start = "\n" + _COLOURS.sub("", text[:100_000])
    return any("| metagpt" in head[0] for head in _NEXT.finditer(start))


def entries(text: str) -> Iterator[Entry]:
    """Raises ValueError for a date that does not exist."""
    if re.search(r"^\x1b\[[\d;]*m\d{4}-", text[:100_000], re.MULTILINE):  # saved from a terminal
        text = _COLOURS.sub("", text)
    if not (head := _FIRST.match(text) or _NEXT.search(text)):
        return
    time = _time(head)
    for following in _NEXT.finditer(text, head.end()):
        back = time - (then := _time(following))
        # An older log that an agent printed is part of the output. An hour back is the end of summer time.
        if back > 5 and abs(back - 3600) > 300 and text.startswith("Commands outputs:", head.end()):
            continue
        yield Entry(time, head[2], head[3], text[head.end() : following.start()])
        head, time = following, then
    yield Entry(time, head[2], head[3], text[head.end() :].removesuffix("\n"))


def _time(head: re.Match[str]) -> float:
    moment = datetime.fromisoformat(head[1]).replace(tzinfo=UTC)
    if not 1970 <= moment.year < 2200:
        raise ValueError(f"the year {moment.year} is out of range")
    return moment.timestamp()


def literal(source: str) -> Any:
    """Parses and never runs. Raises ValueError for anything but plain data."""
    if len(source) > _MOST_SIGNS and len(_STRING.sub("", source)) > _MOST_SIGNS:
        raise ValueError("it has too many parts")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about escapes that Python does not know
            return ast.literal_eval(source)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise ValueError("it is not a whole Python literal") from None


def system_prompt(messages: str) -> str:
    """Every call repeats the whole conversation, so only the message that is wanted is parsed."""
    start = "[{'role': 'system', 'content': "
    return _string_at(messages, len(start)) if messages.startswith(start) else ""


def latest_replies(messages: str, most: int) -> Iterator[str]:
    """Newest first."""
    start, end = "{'role': 'assistant', 'content': ", len(messages)
    for _ in range(most):
        if (end := messages.rfind(start, 0, end)) < 0:
            return
        yield _string_at(messages, end + len(start))


def _string_at(text: str, position: int) -> str:
    found = _STRING.match(text, position)
    try:
        return str(literal(found[0])) if found else ""
    except ValueError:
        return ""
