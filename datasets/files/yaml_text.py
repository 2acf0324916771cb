"""YAML, read so that a value stays what was typed: `no`, `1:30`, `007` and `1.10` are all text."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from bakeoff.core.errors import UserError
from bakeoff.datasets.files.json_text import DEPTH_LIMIT
from bakeoff.datasets.files.table import Document

ALIAS_LIMIT = 50_000_000
"""How many characters aliases may stand for, since a few lines of them can stand for gigabytes."""

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]+)?")


def read_yaml(text: str, source: str) -> Document:
    # Values are built from the parser's events because the loaders recurse in C without a limit,
    # and keep the last of two equal keys without a warning.
    events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    builder = _Builder(events, text.split("\n"), source)
    values, lines = [], []
    try:
        for event in events:
            if isinstance(event, yaml.NodeEvent) and (value := builder.build(event, 0)) is not None:
                values.append(value)
                lines.append(_line(event))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(
            f"{source}, line {line}: not valid YAML: {error.problem}. "
            "Check the indentation, and put quotes around text that holds ': '."
        ) from None
    except yaml.YAMLError:
        raise UserError(f"{source} is not valid YAML: it holds a control character. Remove it.") from None
    if len(values) == 1:
        return Document(source, values[0], ["Format: YAML."])
    return Document(source, values, ["Format: YAML."], lines)


class _Builder:
    def __init__(self, events: Iterator[Any], lines: list[str], source: str) -> None:
        self.events = events
        self.lines = lines
        self.source = source
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        """Each anchor's value, size in characters and depth of nesting."""
        self.size = 0
        self.aliased = 0
        self.deepest = 0

    def build(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        size, deepest, self.deepest = self.size, self.deepest, 0
        self._reach(event, depth)
        self.size += 10
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.build(item, depth + 1) for item in self._members()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = (value, self.size - size, self.deepest - depth)
        self.deepest = max(deepest, self.deepest)
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent):
                raise self._fault(key, "a key is not text. Put quotes around text that starts with { or [.")
            if key.value in mapping:
                raise self._fault(key, f"'{key.value}' is given twice. Is a '- ' missing before a new item?")
            mapping[key.value] = self.build(next(self.events), depth)
        inherited = mapping.pop("<<", [])
        for parent in inherited if isinstance(inherited, list) else [inherited]:
            mapping = (parent if isinstance(parent, dict) else {"<<": parent}) | mapping
        return mapping

    def _scalar(self, event: Any) -> Any:
        text = event.value
        self.size += len(text)
        if event.style or event.tag:
            return text
        end = event.end_mark
        if text and re.match(r" #\S", "".join(self.lines[end.line : end.line + 1])[end.column :]):
            raise self._fault(
                event,
                "YAML would cut this text at '#'. Put quotes around it, or a space after a comment's #.",
            )
        if number := _NUMBER.fullmatch(text):
            value = float(text) if number[1] else int(text)
            return value if str(value) == text else text
        return _WORDS.get(text, text)

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self._fault(
                event, f"*{event.anchor} is not defined above. If it is text, put it in quotes."
            )
        value, size, height = self.anchors[event.anchor]
        self._reach(event, depth + height)
        self.size += size
        self.aliased += size
        if self.aliased > ALIAS_LIMIT:
            raise self._fault(event, f"aliases stand for more than {ALIAS_LIMIT:,} characters. Use fewer.")
        return value

    def _reach(self, event: Any, depth: int) -> None:
        self.deepest = max(self.deepest, depth)
        if depth > DEPTH_LIMIT:
            raise self._fault(event, f"nested more than {DEPTH_LIMIT} levels deep. Flatten it.")

    def _fault(self, event: Any, cause: str) -> UserError:
        return UserError(f"{self.source}, line {_line(event)}: {cause}")


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
