"""The `workspace` environment and its tools."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from pydantic import JsonValue

from bakeoff.core.environment import Environment, EnvironmentContext, Tool
from bakeoff.core.errors import ToolError
from bakeoff.core.model import ToolSpec
from bakeoff.core.secrets import redact
from bakeoff.tools.sandbox.shell import Shell, choose, open_shell
from bakeoff.tools.specs import INTEGER, TEXT, TEXTS, tool_spec
from bakeoff.tools.workspace.evidence import collect
from bakeoff.tools.workspace.files import Files
from bakeoff.tools.workspace.records import WORKSPACE, Goal

# Every model call includes these descriptions, so they are brief. Each tool is a method of `Files`.
_FILE_TOOLS = (
    tool_spec("list_directory", "List a folder.", 0, path=TEXT),
    tool_spec("directory_tree", "List all files.", 0, path=TEXT),
    tool_spec("read_file", "Read a file.", 1, path=TEXT, line=INTEGER),
    tool_spec("read_files", "Read several files.", 1, paths=TEXTS),
    tool_spec("write_file", "Create or replace a file.", 2, path=TEXT, content=TEXT),
    tool_spec("edit_file", "Replace text that occurs once in a file.", 3, path=TEXT, old=TEXT, new=TEXT),
    tool_spec("make_directory", "Create a folder.", 1, path=TEXT),
    tool_spec("search_files", "Find text in files and their names.", 1, text=TEXT),
)
_ABOUT_SHELL = "Run a shell command. It has python and pytest, no network, and 60 seconds."
_EXECUTE = tool_spec("execute_command", _ABOUT_SHELL, 1, command=TEXT)
_TYPES = {"string": (str, "text"), "integer": (int, "a whole number"), "array": (list, "a list of texts")}


class Workspace(Environment):
    def __init__(self, goal: Goal, shell: Shell) -> None:
        files = Files(shell.folder)
        for path, text in goal.starting.items():
            files.write_file(path, text)
        tools = [
            self._tool(spec, partial(asyncio.to_thread, getattr(files, spec.name))) for spec in _FILE_TOOLS
        ]
        super().__init__([*tools, self._tool(_EXECUTE, self._execute)])
        self.folder = shell.folder
        self._goal, self._shell = goal, shell
        # One call at a time, or a command could swap a folder for a link just after a file tool checked it.
        self._lock = asyncio.Lock()

    async def evidence(self) -> dict[str, JsonValue]:
        async with self._lock:
            found = await collect(self._goal, self._shell)
        return {WORKSPACE: found.model_dump(mode="json", exclude_defaults=True)}

    def _tool(self, spec: ToolSpec, work: Callable[..., Awaitable[str]]) -> Tool:
        schemas: Any = spec.parameters["properties"]

        async def call(arguments: dict[str, JsonValue]) -> str:
            names = (name for name in schemas if arguments.get(name) is not None)
            given = {name: _typed(name, arguments[name], *_TYPES[schemas[name]["type"]]) for name in names}
            async with self._lock:
                try:
                    return await work(**given)
                except OSError as error:
                    # The whole error would reveal the workspace's real path.
                    raise ToolError(f"{spec.name} failed: {error.strerror or error}.") from None

        return Tool(spec, call)

    async def _execute(self, command: str) -> str:
        ran = await self._shell.script(f"exec 2>&1; {command}")
        output = (ran.out + ran.err).rstrip()
        output = output if self._shell.sandbox.program else redact(output)
        if ran.stopped:
            raise ToolError(f"The command was stopped: {ran.stopped}.\n{output}".rstrip())
        return f"{output}\n[exit {ran.status}]".lstrip("\n")


def _typed(name: str, value: JsonValue, kind: type, wanted: str) -> Any:
    value = [value] if kind is list and isinstance(value, str) else value
    items = value if isinstance(value, list) else []
    if not isinstance(value, kind) or not all(isinstance(item, str) for item in items):
        raise ToolError(f"The argument '{name}' must be {wanted}.")
    return value


@asynccontextmanager
async def open_workspace(
    settings: Mapping[str, JsonValue], context: EnvironmentContext
) -> AsyncIterator[Environment]:
    goal = Goal.model_validate({name: value for name, value in settings.items() if name != "unsafe_shell"})
    async with open_shell(await choose(unsafe=settings.get("unsafe_shell") is True)) as shell:
        yield Workspace(goal, shell)
