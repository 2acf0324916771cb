"""Builds the description of a tool that a model is sent."""

from pydantic import JsonValue

from bakeoff.core.model import ToolSpec

TEXT: dict[str, JsonValue] = {"type": "string"}
INTEGER: dict[str, JsonValue] = {"type": "integer"}
NUMBER: dict[str, JsonValue] = {"type": "number"}
TEXTS: dict[str, JsonValue] = {"type": "array", "items": TEXT}


def tool_spec(name: str, description: str, required: int, **properties: JsonValue) -> ToolSpec:
    """`properties` are the JSON schemas of the arguments. The first `required` of them cannot be left out."""
    names: list[JsonValue] = [*properties]
    schema: dict[str, JsonValue] = {"type": "object", "properties": properties, "required": names[:required]}
    return ToolSpec(name=name, description=description, parameters=schema)
