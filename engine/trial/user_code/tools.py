"""Plain functions and LangChain tools as our tools."""

import inspect
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langsmith import tracing_context
from pydantic import JsonValue, PydanticUserError, ValidationError
from pydantic_core import to_jsonable_python

from bakeoff.core.environment import Environment, EnvironmentContext, OpenEnvironment, Tool
from bakeoff.core.errors import ToolError, UserError
from bakeoff.core.text import one_line
from bakeoff.engine.trial.recording.messages import tool_spec
from bakeoff.engine.trial.user_code import threads
from bakeoff.engine.trial.user_code.loading import load, offered_by


def resolve_tools(ref: str, folder: Path) -> OpenEnvironment:
    target = load("tool", ref, folder).target
    if inspect.isasyncgenfunction(getattr(target, "__wrapped__", None)):
        opener: OpenEnvironment = target
        return opener
    if isinstance(target, ModuleType):
        offered = offered_by(target).values()
        target = [each for each in offered if inspect.isfunction(each) or isinstance(each, BaseTool)]
    tools = [_tool(each, ref) for each in (target if isinstance(target, list | tuple) else [target])]
    if not tools:
        raise UserError(f"{ref} holds no tool. A tool is a function whose name does not start with _.")

    @asynccontextmanager
    async def open_tools(
        settings: Mapping[str, JsonValue], context: EnvironmentContext
    ) -> AsyncIterator[Environment]:
        yield Environment(tools)

    return open_tools


def _tool(target: Any, ref: str) -> Tool:
    if isinstance(target, Tool):
        return target
    try:
        tool = target if isinstance(target, BaseTool) else _from_function(target)
        spec = tool_spec(tool)
    except (AttributeError, NameError, TypeError, ValueError, PydanticUserError) as error:
        raise UserError(
            f"{getattr(target, '__name__', ref)} cannot be a tool: {one_line(str(error), 160)} "
            "A tool is a function whose arguments have types that JSON can hold."
        ) from error

    async def call(arguments: dict[str, JsonValue]) -> str:
        try:
            with tracing_context(enabled=False):
                result = await threads.SHARED.run(lambda: tool.ainvoke(arguments))
        except ToolException as error:
            raise ToolError(str(error)) from error
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise ToolError("; ".join(faults)) from error
        if isinstance(result, str):
            return result
        return json.dumps(to_jsonable_python(result, serialize_unknown=True), ensure_ascii=False)

    return Tool(spec, call)


def _from_function(function: Any) -> BaseTool:
    description = inspect.getdoc(function) or function.__name__.replace("_", " ")
    if inspect.iscoroutinefunction(function):
        return StructuredTool.from_function(coroutine=function, description=description)
    return StructuredTool.from_function(function, description=description)
