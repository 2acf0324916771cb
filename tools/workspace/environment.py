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
from bakeoff.tools.workspace.evidence import collect
from bakeoff.tools.workspace.files import Files
from bakeoff.tools.workspace.records import WORKSPACE, Goal

_SCHEMAS: dict[type, JsonValue] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    list: {"type": "array", "items": {"type": "string"}},
}
# Every model call reads all of this, so it is brief. An argument that ends in ? may be left out.
_FILE_TOOLS: tuple[tuple[str, str, dict[str, type]], ...] = (
    ("list_directory", "List a folder.", {"path?": str}),
    ("directory_tree", "List all files.", {"path?": str}),
    ("read_file", "Read a file.", {"path": str, "line?": int}),
    ("read_files", "Read several files.", {"paths": list}),
    ("write_file", "Create or replace a file.", {"path": str, "content": str}),
    ("edit_file", "Replace text that occurs once in a file.", {"path": str, "old": str, "new": str}),
    ("make_directory", "Create a folder.", {"path": str}),
    ("search_files", "Find text in files and their names.", {"text": str}),
)
_EXECUTE = "Run a shell command. It has python and pytest, no network, and 60 seconds."


class Workspace(Environment):
    def __init__(self, goal: Goal, shell: Shell) -> None:
        files = Files(shell.folder)
        for path, text in goal.starting.items():
            files.write_file(path, text)
        tools = [
            self._tool(name, description, takes, partial(asyncio.to_thread, getattr(files, name)))
            for name, description, takes in _FILE_TOOLS
        ]
        super().__init__([*tools, self._tool("execute_command", _EXECUTE, {"command": str}, self._execute)])
        self.folder = shell.folder
        self._goal, self._shell = goal, shell
        # Calls take turns. A command could otherwise put a link where a file tool has just seen a folder.
        self._turn = asyncio.Lock()

    async def evidence(self) -> dict[str, JsonValue]:
        async with self._turn:
            found = await collect(self._goal, self._shell)
        return {WORKSPACE: found.model_dump(mode="json", exclude_defaults=True)}

    def _tool(
        self, name: str, description: str, takes: Mapping[str, type], work: Callable[..., Awaitable[str]]
    ) -> Tool:
        kinds = {argument.rstrip("?"): kind for argument, kind in takes.items()}

        async def call(arguments: dict[str, JsonValue]) -> str:
            given = {
                key: _typed(key, arguments[key], kinds[key])
                for key in kinds
                if arguments.get(key) is not None
            }
            async with self._turn:
                try:
                    return await work(**given)
                except OSError as error:
                    # Not the whole error, which names the place of the workspace on this machine.
                    raise ToolError(f"{name} failed: {error.strerror or error}.") from None

        parameters: dict[str, JsonValue] = {
            "type": "object",
            "properties": {argument: _SCHEMAS[kind] for argument, kind in kinds.items()},
            "required": [argument for argument in takes if argument in kinds],
        }
        return Tool(ToolSpec(name=name, description=description, parameters=parameters), call)

    async def _execute(self, command: str) -> str:
        ran = await self._shell.script(f"exec 2>&1; {command}")
        output = (ran.out + ran.err).rstrip()
        output = output if self._shell.sandbox.program else redact(output)
        if ran.stopped:
            raise ToolError(f"The command was stopped: {ran.stopped}.\n{output}".rstrip())
        return f"{output}\n[exit {ran.status}]".lstrip("\n")


def _typed(name: str, value: JsonValue, kind: type) -> Any:
    value = [value] if kind is list and isinstance(value, str) else value
    if not isinstance(value, kind) or (
        isinstance(value, list) and not all(isinstance(v, str) for v in value)
    ):
        wanted = {str: "text", int: "a whole number", list: "a list of texts"}[kind]
        raise ToolError(f"The argument '{name}' must be {wanted}.")
    return value


@asynccontextmanager
async def open_workspace(
    settings: Mapping[str, JsonValue], context: EnvironmentContext
) -> AsyncIterator[Environment]:
    goal = Goal.model_validate({name: value for name, value in settings.items() if name != "unsafe_shell"})
    async with open_shell(await choose(unsafe=settings.get("unsafe_shell") is True)) as shell:
        yield Workspace(goal, shell)
