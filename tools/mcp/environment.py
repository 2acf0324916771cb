"""The servers of an `mcpServers` file as one environment."""

import importlib.util
import re
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from pydantic import JsonValue

from bakeoff.core.environment import Environment, Tool
from bakeoff.core.errors import UserError, missing_extra
from bakeoff.tools.mcp.config import PLACEHOLDER, Server
from bakeoff.tools.sandbox.scratch import scratch

_LONGEST_NAME = 64
_WRITES_FILES = re.compile(r"(?:write|edit|create)[_-]?(?:text_)?file", re.IGNORECASE)


class Servers(Environment):
    def __init__(self, tools: Sequence[Tool], versions: dict[str, JsonValue]) -> None:
        super().__init__(tools)
        self._versions = versions

    async def evidence(self) -> dict[str, JsonValue]:
        return {"mcp_servers": self._versions}


@asynccontextmanager
async def open_servers(
    servers: Mapping[str, Server], beside: Sequence[Environment]
) -> AsyncIterator[Environment]:
    """Start each server anew. They use the workspace of an environment `beside` them, or else an empty folder."""
    if importlib.util.find_spec("mcp") is None:
        raise missing_extra("--mcp-config", "mcp")
    from bakeoff.tools.mcp.connection import Connection

    workspace: Path | None = next((each.folder for each in beside if each.folder), None)
    graded = workspace is not None
    taken = {tool.spec.name for environment in beside for tool in environment.tools}
    tools, versions = list[Tool](), dict[str, JsonValue]()
    async with AsyncExitStack() as stack:
        for name, server in servers.items():
            if in_workspace := server.wants_workspace:
                workspace = workspace or await stack.enter_async_context(scratch())
                server = server.with_workspace(workspace)
            connection = Connection(name, server)
            await stack.enter_async_context(connection.open())
            versions[name] = connection.version
            for spec in connection.specs:
                if graded and not in_workspace and _WRITES_FILES.fullmatch(spec.name):
                    raise UserError(
                        f"The MCP server '{name}' has the tool {spec.name}, whose files would land outside the "
                        f"trial's workspace and never be checked. Give {PLACEHOLDER} as its folder, or disable it."
                    )
                taken.add(offered := _free_name(spec.name, name, taken))
                tools.append(
                    Tool(spec.model_copy(update={"name": offered}), partial(connection.call, spec.name))
                )
        yield Servers(tools, versions)


def _free_name(tool: str, server: str, taken: Collection[str]) -> str:
    """The tool's own name if it is free, so that reference calls match. Only characters that providers allow."""
    numbered = (f"{server[:20]}{number}_{tool}" for number in range(2, len(taken) + 3))
    tried = (tool, f"{server}_{tool}", *numbered)
    names = (re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST_NAME] for name in tried)
    return next(name for name in names if name not in taken)
