"""The connection to one MCP server, which lasts for one trial."""

import asyncio
import json
import logging
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TextIO, cast

import anyio
import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, EmbeddedResource, TextContent, TextResourceContents
from pydantic import JsonValue

from bakeoff.core.errors import ToolError, UserError
from bakeoff.core.model import ToolSpec
from bakeoff.core.network import proxy_for
from bakeoff.core.secrets import redact
from bakeoff.core.text import encodable, one_line
from bakeoff.tools.mcp.config import Server

START_SECONDS = 120
"""Long enough for npx or uvx to fetch a server."""
MOST_TOOLS = 500
SHOWN = 32_000


class Connection:
    def __init__(self, name: str, server: Server) -> None:
        self.name, self.version = name, ""
        self.specs: list[ToolSpec] = []
        self._server, self._secrets = server, list(server.secrets())
        self._client: Client | None = None
        self._ready = asyncio.Event()
        self._scope = anyio.CancelScope()
        self._problem = ""

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        # The package logs what it cannot parse, which would print secrets on the screen.
        logging.getLogger("mcp").propagate, logging.getLogger("mcp").handlers = False, [logging.NullHandler()]
        # The client runs in a task of its own: when it fails, it cancels the task that opened it.
        task = asyncio.ensure_future(self._run_client())
        try:
            await self._ready.wait()
            if self._client is None:
                raise UserError(
                    f"The MCP server '{self.name}' did not start: {self._problem} Mend or disable it."
                )
            yield
        finally:
            self._scope.cancel()
            await asyncio.shield(task)

    async def _run_client(self) -> None:
        with tempfile.TemporaryFile("a+", errors="replace") as log:
            try:
                self._problem = f"It did not answer within {START_SECONDS} seconds."
                self._scope.deadline = anyio.current_time() + START_SECONDS
                with self._scope:
                    async with AsyncExitStack() as stack:
                        transport = await self._transport(cast(TextIO, log), stack)
                        client = await stack.enter_async_context(Client(transport))
                        await self._list_tools(client)
                        self._client, self._scope.deadline = client, float("inf")
                        self._ready.set()
                        await anyio.sleep_forever()
            except Exception as error:  # noqa: BLE001 - whatever a server does wrong is reported as its fault
                self._problem = self._explained(error)
            finally:
                log.seek(max(0, os.fstat(log.fileno()).st_size - 20_000))
                said = " ".join(self._redact(log.read(20_000)).split())[-400:]
                self._problem += f" It said: {said}" if said else ""
                self._client = None
                self._ready.set()

    async def _transport(self, log: TextIO, stack: AsyncExitStack) -> Any:
        server = self._server
        if server.url is None:
            command = os.path.expanduser(server.command or "")
            return stdio_client(
                StdioServerParameters(command=command, args=[*server.args], env=server.env, cwd=server.cwd),
                log,
            )
        http = httpx2.AsyncClient(
            headers=server.headers,
            timeout=httpx2.Timeout(30, read=None),
            transport=httpx2.AsyncHTTPTransport(proxy=proxy_for(server.url)),
        )
        return streamable_http_client(
            server.url, http_client=await stack.enter_async_context(http), keep_open_on_network_error=True
        )

    async def _list_tools(self, client: Client) -> None:
        about, cursor = client.server_info, None
        self.version = self._redact(f"{about.name} {about.version}".strip()) if about else ""
        while True:
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                parameters = json.loads(self._redact(json.dumps({"properties": {}, **tool.input_schema})))
                parameters.pop("$schema", None)
                description = self._redact(tool.description or "")
                self.specs.append(ToolSpec(name=tool.name, description=description, parameters=parameters))
            if len(self.specs) > MOST_TOOLS:
                raise ValueError(f"it offers more than {MOST_TOOLS} tools")
            if not (cursor := page.next_cursor):
                return

    async def call(self, tool: str, arguments: dict[str, JsonValue]) -> str:
        if self._client is None:
            raise ToolError(f"The MCP server '{self.name}' has stopped. {self._problem}")
        try:
            async with asyncio.timeout(self._server.timeout):
                result = await self._client.call_tool(tool, arguments)
        except TimeoutError:
            raise ToolError(
                f"The MCP server '{self.name}' did not answer within {self._server.timeout:g} seconds."
            ) from None
        except Exception as error:  # noqa: BLE001 - as above
            raise ToolError(f"The MCP server '{self.name}' failed: {self._explained(error)}") from None
        text = self._redact(_text(result))
        if len(text) > SHOWN:
            text = f"{text[:SHOWN]}\n[… {len(text) - SHOWN:,} characters left out]"
        if result.is_error:
            raise ToolError(text)
        return text

    def _explained(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, OSError) and error.filename:
            return self._redact(f"{error.filename}: {error.strerror}.")
        # The error for an invalid header quotes its value with escapes, which redaction would not match.
        cause = "a header is not valid" if "header value" in str(error) else str(error)
        cause = cause or type(error).__name__
        return f"{one_line(self._redact(cause), 300).rstrip('.')}."

    def _redact(self, text: str) -> str:
        return redact(encodable(text), *self._secrets)


def _text(result: CallToolResult) -> str:
    parts = []
    for block in result.content:
        if isinstance(block, TextContent):
            parts.append(block.text)
        elif isinstance(block, EmbeddedResource) and isinstance(block.resource, TextResourceContents):
            parts.append(block.resource.text)
        else:
            parts.append(f"[{block.type}: {getattr(block, 'uri', 'not shown')}]")
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts) or "Done."
