"""Fitting the arguments that a model sent to what a tool declares."""

import json
import math
from typing import Any

from pydantic import JsonValue

from bakeoff.core.errors import ToolError
from bakeoff.core.model import ToolCall, ToolSpec

_TYPES: dict[str, type | tuple[type, ...]] = {
    "integer": int,
    "number": (int, float),
    "boolean": bool,
    "array": list,
    "object": dict,
}


def fit(call: ToolCall, spec: ToolSpec) -> dict[str, JsonValue]:
    """Models send 12000 for "12000" and the reverse; that is no reason to fail a call."""
    schema: dict[str, Any] = spec.parameters
    declared = schema.get("properties", {})
    takes = f"{spec.name} takes: {', '.join(declared) or 'no arguments'}."
    if call.malformed is not None:
        raise ToolError(f"The arguments are not a JSON object. {takes}")
    if missing := [name for name in schema.get("required", ()) if call.arguments.get(name) is None]:
        raise ToolError(f"The argument '{missing[0]}' is missing. {takes}")
    return {name: _converted(value, declared.get(name)) for name, value in call.arguments.items()}


def _converted(value: JsonValue, schema: object) -> JsonValue:
    wanted = schema.get("type") if isinstance(schema, dict) else None
    if wanted == "string" and value is not None and not isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(wanted, str) and wanted in _TYPES and isinstance(value, str):
        try:
            parsed: JsonValue = json.loads(value)
        except (ValueError, RecursionError):
            return value
        if isinstance(parsed, _TYPES[wanted]) and not (
            isinstance(parsed, float) and not math.isfinite(parsed)
        ):
            return parsed
    return value
