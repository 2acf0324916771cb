"""Reading the tools that a file declares: in a column `tools`, or once for all of its cases."""

from typing import Any

from bakeoff.core.errors import UserError
from bakeoff.datasets.calls import unpacked
from bakeoff.datasets.files.table import Document, Grid, Table, cell_text
from bakeoff.datasets.names import is_for, plain
from bakeoff.tools.declared import DeclaredTool, declared_tools

_COLUMNS = ("tools", "functions")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema")
_DECLARING_KEYS = {*_SCHEMA_KEYS, "function", "description", "result", "results"}


def _declares(value: Any) -> bool:
    """Whether it is meant as a list of tools. A `tools` column may also just name some, as a label."""
    if isinstance(value := unpacked(value), str):
        # Broken JSON must be reported, or the case would run without its tools.
        return value.lstrip().startswith(("[", "{")) and any(key in value for key in _DECLARING_KEYS)
    items = value if isinstance(value, list) else [value]
    return any(isinstance(item, dict) and item.keys() & _DECLARING_KEYS for item in items)


def share_tools(content: Grid | Document) -> None:
    """Moves the tools at the top of `{tools: […], cases: […]}` into each case that has none of its own."""
    if not isinstance(content, Document) or not isinstance(top := content.value, dict):
        return
    column = next((key for key in top if plain(key) in _COLUMNS and _declares(top[key])), None)
    lists = [each for key, each in top.items() if key != column and isinstance(each, list)]
    records = [item for each in lists for item in each if isinstance(item, dict)]
    is_one_case = any(is_for(key, "prompt") and not isinstance(top[key], list) for key in top)
    if column and records and not is_one_case and not any(is_for(key, "turns") for key in top):
        shared = top.pop(column)
        for record in records:
            record.setdefault(column, shared)


def tools_column(table: Table, free: list[str]) -> list[str]:
    """The column that declares tools, in a list, if there is one."""
    for column in free:
        outer, _, inner = column.partition(".")
        if plain(outer) in _COLUMNS and inner.rpartition(".")[2] in ("description", "result", "results"):
            raise UserError(f"{table.source}: '{outer}' must be a list, even of one tool. Put it in [ ].")
    named = (column for column in free if plain(column) in _COLUMNS)
    return [column for column in named if any(map(_declares, table.values(column)))][:1]


def tools_of(table: Table, column: str) -> list[list[DeclaredTool]]:
    """Each row's tools."""
    found = []
    for row in table.rows:
        value = unpacked(row.cells.get(column))
        if not isinstance(value, list) and not cell_text(value):
            value = []
        try:
            found.append(declared_tools([*map(_plain_form, value)] if isinstance(value, list) else value))
        except UserError as error:
            raise table.fault(row, str(error)) from None
    if final := next((tool.name for tools in found for tool in tools if tool.final), None):
        table.remarks.append(f"A tool without a result, such as {final}, ends the turn when it is called.")
    return found


def _plain_form(tool: Any) -> Any:
    """Also accepts a tool as OpenAI, Anthropic and MCP write it."""
    if not isinstance(tool, dict):
        return tool
    members = tool | tool["function"] if isinstance(tool.get("function"), dict) else tool
    return {
        "parameters" if key in _SCHEMA_KEYS else key: unpacked(value) if key in _SCHEMA_KEYS else value
        for key, value in members.items()
        if key not in ("type", "function", "strict") and value is not None
    }
