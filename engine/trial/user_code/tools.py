"""Users' callables and LangChain tools as bakeoff tools."""

import inspect
import json
from collections.abc import AsyncIterator, Callable, Mapping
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
from bakeoff.engine.trial.user_code import in_memory, threads
from bakeoff.engine.trial.user_code.loading import (
    docstring,
    load,
    offered_by,
    open_parameters,
    short_name,
    shown,
)


def resolve_tools(ref: str, folder: Path) -> OpenEnvironment:
    target = load("tool", ref, folder).target
    if inspect.isasyncgenfunction(getattr(target, "__wrapped__", None)):
        opener: OpenEnvironment = target
        return opener
    tools = None if isinstance(target, Path) else _tools_in(target, ref)

    @asynccontextmanager
    async def open_tools(
        settings: Mapping[str, JsonValue], context: EnvironmentContext
    ) -> AsyncIterator[Environment]:
        yield Environment(tools or _tools_in(_run_anew(target), ref))

    return open_tools


def _run_anew(file: Path) -> ModuleType:
    """A registered file of tools has no process of its own, so each trial gets its own copy of the module."""
    module = ModuleType(file.stem)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


def _tools_in(target: Any, ref: str) -> list[Tool]:
    if isinstance(target, ModuleType):
        offered = offered_by(target).values()
        target = [each for each in offered if inspect.isfunction(each) or isinstance(each, BaseTool)]
    if isinstance(target, list | tuple):
        tools = [_tool(each, shown(ref)) for each in target]
    else:
        # An object in memory was named by the API. A partial or a lambda has no name of its own.
        unnamed = getattr(target, "__name__", "<lambda>") == "<lambda>" and not isinstance(
            target, BaseTool | Tool
        )
        tools = [_tool(target, shown(ref), short_name(ref) if unnamed or in_memory.key_of(ref) else None)]
    if not tools:
        raise UserError(f"{ref} holds no tool. A tool is a function whose name does not start with _.")
    return tools


def _tool(target: Any, ref: str, name: str | None = None) -> Tool:
    if isinstance(target, Tool):
        return Tool(target.spec.model_copy(update={"name": name}), target.call) if name else target
    try:
        tool = target if isinstance(target, BaseTool) else _from_function(target, name or target.__name__)
        spec = tool_spec(tool).model_copy(update={"name": name or tool.name})
    except (AttributeError, NameError, TypeError, ValueError, PydanticUserError) as error:
        raise UserError(
            f"{getattr(target, '__name__', ref)} cannot be a tool: {one_line(str(error), 160)} "
            "A tool is a function whose arguments have types that JSON can hold."
        ) from error

    loops = threads.loops_for(target)

    async def call(arguments: dict[str, JsonValue]) -> str:
        try:
            with tracing_context(enabled=False):
                result = await loops.run(lambda: tool.ainvoke(arguments))
        except ToolException as error:
            raise ToolError(str(error)) from error
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
            raise ToolError("; ".join(faults)) from error
        if isinstance(result, str):
            return result
        return json.dumps(to_jsonable_python(result, serialize_unknown=True), ensure_ascii=False)

    return Tool(spec, call)


def _from_function(function: Any, name: str) -> BaseTool:
    description = docstring(function) or name.replace("_", " ")
    if not inspect.isroutine(function) and not inspect.isclass(function):
        function = _as_function(function, name)
    if inspect.iscoroutinefunction(function):
        return StructuredTool.from_function(coroutine=function, name=name, description=description)
    return StructuredTool.from_function(function, name=name, description=description)


def _as_function(target: Callable[..., Any], name: str) -> Callable[..., Any]:
    """LangChain reads a tool's arguments only from a function, not from a partial or a callable object."""

    async def function(**arguments: Any) -> Any:
        return await threads.call(target, **arguments)

    typed = inspect.signature(target, eval_str=True).parameters
    parameters = [
        typed[each].replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for each in open_parameters(target)
        if typed[each].kind not in (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
    ]
    function.__name__ = name
    function.__annotations__ = {
        each.name: each.annotation for each in parameters if each.annotation is not each.empty
    }
    vars(function)["__signature__"] = inspect.Signature(parameters)
    return function
