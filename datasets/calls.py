"""Reference tool calls, and other lists that a spreadsheet's cell holds as text."""

import ast
import json
import re
import warnings
from typing import Any

from pydantic import ValidationError

from bakeoff.core.case import ReferenceCall
from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line
from bakeoff.datasets.files.json_text import parse_json
from bakeoff.datasets.files.table import Row, Table, cell_text
from bakeoff.datasets.names import plain

_NAME = ("toolname", "name", "tool")
_ARGUMENTS = ("toolinput", "args", "arguments", "input", "parameters", "inputparameters")
_IGNORED = (
    "id",
    "type",
    "description",
    "reasoning",
    "mocktooloutput",
    "tooloutput",
    "output",
    "partialargs",
    "willcontinue",
)
_EXAMPLE = 'Write a list such as [{"tool_name": "search", "tool_input": {"query": "tides"}}].'


def unpacked(value: Any) -> Any:
    """Parses a list or object written as JSON or, as pandas does, as Python. Other values are unchanged."""
    if not isinstance(value, str) or not (text := cell_text(value)).startswith(("[", "{")):
        return value
    try:
        return parse_json(text, "")
    except UserError:
        pass
    # Python would join numpy's ['a' 'b'] into one text.
    if len(text) > 100_000 or re.search(r"""['"]\s+['"]""", re.sub(r"""[\[,:]\s*(['"])\s+\1""", "", text)):
        return value
    try:
        with warnings.catch_warnings(action="error"):
            return parse_json(json.dumps(ast.literal_eval(text)), "")
    except (UserError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return value


def calls_of(table: Table, column: str) -> list[tuple[ReferenceCall, ...] | None]:
    """Each row's reference calls: None for an empty cell, and an empty tuple if no tool should be called."""
    return [_calls(unpacked(row.cells.get(column)), table, row) for row in table.rows]


def _calls(value: Any, table: Table, row: Row) -> tuple[ReferenceCall, ...] | None:
    if not isinstance(value, list):
        if not (text := cell_text(value)):
            return None
        value = re.split(r"\s*[,;\n]\s*", text) if re.match(r"\s*\w", text) else [value]
    calls = []
    for item in value:
        if (call := _call(item)) is None:
            raise table.fault(row, f"'{one_line(cell_text(item), 60)}' is not a tool call. {_EXAMPLE}")
        calls.append(call)
    return tuple(calls)


def _call(item: Any) -> ReferenceCall | None:
    if isinstance(item, str):
        return ReferenceCall(name=item) if re.fullmatch(r"[\w.:/-]+", item) else None
    if not isinstance(item, dict):
        return None
    inner = item.get("function")
    members = {plain(key): value for key, value in (inner if isinstance(inner, dict) else item).items()}
    name = next((members[key] for key in _NAME if members.get(key)), None)
    arguments = next((unpacked(members[key]) for key in _ARGUMENTS if members.get(key) is not None), None)
    # Under a mistyped key the arguments would be lost, and any call of the tool would pass.
    if arguments is None and any(value and key not in _NAME + _IGNORED for key, value in members.items()):
        return None
    try:
        return ReferenceCall.model_validate({"name": name, "arguments": arguments})
    except ValidationError:
        return None
