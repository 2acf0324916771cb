"""Tools that a case declares: each is a schema with fixed results, and runs no code."""

import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from pydantic import Field, JsonValue, TypeAdapter, ValidationError

from bakeoff.core.environment import Environment, EnvironmentContext, Tool
from bakeoff.core.errors import ToolError, UserError
from bakeoff.core.model import ToolSpec
from bakeoff.core.record import Record

DECLARED = "declared"
"""The name of the environment. Its one setting, `tools`, is a list of `DeclaredTool`."""


class FixedResult(Record):
    arguments: dict[str, JsonValue]
    """A call gets this result if it has these arguments, whatever others it has."""
    result: JsonValue


class DeclaredTool(Record):
    name: str = Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")
    description: str = ""
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """A JSON Schema of type object."""
    results: tuple[FixedResult, ...] = ()
    """The first one that fits a call is returned."""
    result: JsonValue = None
    """Returned when none of `results` fits. A tool that has neither ends the turn: the call is the answer."""

    @property
    def final(self) -> bool:
        return self.result is None and not self.results

    async def call(self, arguments: dict[str, JsonValue]) -> str:
        for each in self.results:
            if all(_folded(arguments.get(name)) == _folded(value) for name, value in each.arguments.items()):
                return _text(each.result)
        if self.result is None and self.results:
            raise ToolError("Nothing was found for these arguments.")
        return "Received." if self.final else _text(self.result)


def _text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _folded(value: JsonValue) -> object:
    """A form in which `Oslo` equals `oslo`, and 7 equals 7.0 and "7"."""
    if isinstance(value, dict):
        return {name: _folded(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_folded(item) for item in value]
    whole = isinstance(value, float) and value.is_integer()
    return _text(value).removesuffix(".0" * whole).strip().casefold()


_TOOLS = TypeAdapter(list[DeclaredTool], config={"defer_build": True})


def declared_tools(given: object) -> list[DeclaredTool]:
    """Checks a list of declarations. Raises UserError."""
    try:
        tools = _TOOLS.validate_python(given)
    except ValidationError as error:
        first = error.errors()[0]
        place = ", ".join(f"item {part + 1}" if isinstance(part, int) else part for part in first["loc"][:4])
        raise UserError(
            f"the tools are not valid ({place or 'all'}: {first['msg']}). "
            f"Write a list of objects with these keys: {', '.join(DeclaredTool.model_fields)}."
        ) from None
    names = [tool.name for tool in tools]
    for tool in tools:
        if names.count(tool.name) > 1:
            raise UserError(f"two tools are named '{tool.name}'. Rename one.")
        _check_parameters(tool)
    return tools


def _check_parameters(tool: DeclaredTool) -> None:
    schema = tool.parameters
    properties = schema.get("properties", {})
    if (
        (schema and schema.get("type") != "object")
        or not isinstance(properties, dict)
        or not all(isinstance(each, dict) for each in properties.values())
        or not isinstance(schema.get("required", []), list)
    ):
        raise UserError(
            f"the parameters of '{tool.name}' are not a JSON Schema. Write them as "
            '{"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}.'
        )
    if unknown := [name for each in tool.results for name in each.arguments if name not in properties]:
        raise UserError(
            f"a result of '{tool.name}' is for the argument '{unknown[0]}', which the tool does not have. "
            "Add it to the parameters, or correct its name."
        )


def declaring(tools: Sequence[DeclaredTool]) -> dict[str, dict[str, JsonValue]]:
    """The value of `Case.environment` that offers these tools."""
    listed: list[JsonValue] = [tool.model_dump(mode="json", exclude_defaults=True) for tool in tools]
    return {DECLARED: {"tools": listed}} if tools else {}


def tools_in(environment: Mapping[str, Mapping[str, JsonValue]]) -> list[DeclaredTool]:
    """The tools that a `Case.environment` declares. Raises UserError."""
    return declared_tools(environment[DECLARED].get("tools")) if DECLARED in environment else []


@asynccontextmanager
async def open_declared(
    settings: Mapping[str, JsonValue], context: EnvironmentContext
) -> AsyncIterator[Environment]:
    def offered(tool: DeclaredTool) -> Tool:
        parameters = {"type": "object", "properties": {}, **tool.parameters}
        spec = ToolSpec(name=tool.name, description=tool.description, parameters=parameters)
        return Tool(spec, tool.call, tool.final)

    yield Environment([offered(tool) for tool in declared_tools(settings.get("tools", []))])
