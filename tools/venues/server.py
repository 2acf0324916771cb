"""The map's tools as an MCP server, on standard input and output."""

from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult, TextContent, Tool

from bakeoff.core.errors import ProviderError, ToolError, suggest
from bakeoff.tools.venues.map_tools import open_map_tools
from bakeoff.tools.venues.scenario import MapSpec


async def serve(spec: MapSpec, version: str) -> None:
    """Serve until the client disconnects."""

    async def list_tools(context: object, params: object) -> ListToolsResult:
        specs = (tool.spec for tool in tools.values())
        offered = [Tool(name=s.name, description=s.description, input_schema=s.parameters) for s in specs]
        return ListToolsResult(tools=offered)

    async def call_tool(context: object, params: CallToolRequestParams) -> CallToolResult:
        try:
            if params.name not in tools:
                raise ToolError(f"There is no tool named '{params.name}'.{suggest(params.name, tools)}")
            text, failed = await tools[params.name].call(params.arguments or {}), False
        except (ToolError, ProviderError) as error:
            text, failed = str(error), True
        return CallToolResult(content=[TextContent(type="text", text=text)], is_error=failed)

    server = Server("bakeoff-map", version=version, on_list_tools=list_tools, on_call_tool=call_tool)
    async with open_map_tools(spec) as map, stdio_server() as (incoming, outgoing):
        tools = {tool.spec.name: tool for tool in map.tools}
        await server.run(incoming, outgoing, server.create_initialization_options())
