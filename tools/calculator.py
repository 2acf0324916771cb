"""The calculator tool."""

import importlib
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from pydantic import JsonValue

from bakeoff.core.environment import Environment, EnvironmentContext, Tool
from bakeoff.core.errors import ToolError
from bakeoff.tools.specs import TEXT, tool_spec

SPEC = tool_spec(
    "calculator",
    "Exact arithmetic: + - * / ** %, brackets, sqrt, round, floor, ceil, min, max.",
    required=1,
    expression=TEXT | {"description": "Numbers only, no words or units."},
)


def calculate(expression: str) -> str:
    """The result as the agent reads it. Raises ToolError."""
    from bakeoff.tools.arithmetic import evaluate, format_result  # sympy takes half a second to import

    result = format_result(evaluate(expression))
    # Programmers and pocket calculators mean different things by log.
    return f"{result} (log is the natural logarithm)" if re.search(r"\blog\([^,]*$", expression) else result


async def _call(arguments: dict[str, JsonValue]) -> str:
    expression = arguments.get("expression")
    if isinstance(expression, bool) or not isinstance(expression, str | int | float):
        raise ToolError("Give the expression as text.")
    return calculate(str(expression))


@asynccontextmanager
async def open_calculator(
    settings: Mapping[str, JsonValue], context: EnvironmentContext
) -> AsyncIterator[Environment]:
    # Import sympy now, or the delay would count against whichever contender calls the tool first.
    importlib.import_module("bakeoff.tools.arithmetic")
    yield Environment([Tool(SPEC, _call)])
