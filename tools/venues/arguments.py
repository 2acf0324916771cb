"""Reads the arguments of the venue tools leniently, because models write them in many forms."""

import re
from collections.abc import Mapping

from pydantic import JsonValue

from bakeoff.core.errors import ToolError
from bakeoff.core.text import encodable

Arguments = Mapping[str, JsonValue]

MOST = 50
"""Items in a list."""


def text(arguments: Arguments, name: str, longest: int = 300) -> str:
    return _text(arguments.get(name), name, longest)


def _text(value: JsonValue, name: str, longest: int) -> str:
    if isinstance(value, dict) and all(type(each) in (int, float) for each in value.values()):
        value = [each for _, each in sorted(value.items())]  # lat comes before lng and lon
    if isinstance(value, list) and len(value) == 2 and all(type(each) in (int, float) for each in value):
        value = f"{value[0]:.6f},{value[1]:.6f}"
    if isinstance(value, list | dict | bool | None) or not str(value).strip():
        raise ToolError(f"Give '{name}' as text.")
    if len(str(value)) > longest:
        raise ToolError(f"'{name}' is longer than {longest} characters.")
    return encodable(str(value).strip())


def texts(arguments: Arguments, name: str, separators: str = r"[;\n]") -> list[str]:
    """Read an argument that is a list, or one text with `separators` between its items."""
    value = arguments.get(name)
    items = value if isinstance(value, list) else [value]
    parts = [part for item in items[: MOST + 1] for part in re.split(separators, _text(item, name, 5000))]
    given = [_text(part, name, 300) for part in parts if part.strip()]
    if not 1 <= len(given) <= MOST:
        raise ToolError(f"Give '{name}' as a list of 1 to {MOST}.")
    return given


def number(arguments: Arguments, name: str, default: float, low: float, high: float) -> float:
    value = arguments.get(name)
    if value is None or value == "":
        return default
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise ToolError(f"Give '{name}' as a number from {low:g} to {high:g}.")
    return value
