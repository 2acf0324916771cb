"""Cases of several turns: bakeoff's `turns` column, and the eval sets of Google's Agent Development Kit (ADK)."""

from dataclasses import replace
from typing import Any

from bakeoff.datasets.calls import unpacked
from bakeoff.datasets.fields import with_role
from bakeoff.datasets.files.records import table_of
from bakeoff.datasets.files.table import Row, Table, cell_text
from bakeoff.datasets.names import is_for, plain

_ADK_METADATA = ("creationtimestamp", "sessioninput", "initialsession", "initialstate", "finalsessionstate")


def is_adk(table: Table) -> bool:
    column = _turns_column(table)
    named = column is not None and (column == "data" or "evalid" in map(plain, table.columns))
    return named or _is_old_adk_test(table)


def by_turn(table: Table) -> Table:
    """A row for each turn. The turns of one case share its number, and the first has its other cells."""
    if _is_old_adk_test(table):
        table.remarks.append(
            "As in ADK, the items are the turns of one conversation. For separate cases, rename "
            "'expected_tool_use' to 'reference_trajectory'."
        )
        return replace(table, rows=[Row(1, row.cells, f", turn {row.number}") for row in table.rows])
    scenarios = [name for name in table.columns if plain(name).startswith("conversationscenario")]
    for row in (row for name in scenarios for row in table.rows if row.cells.get(name)):
        raise table.fault(row, "the case has a simulated user instead of turns. Record its turns.")
    column = _turns_column(table)
    if column is None:
        return table
    ignored = [name for name in table.columns if plain(name.partition(".")[0]) in _ADK_METADATA]
    if not all(table.is_empty(name) for name in ignored if "state" in name.lower()):
        table.remarks.append("The session state in the file is not passed to the agent.")
    records, parts = [], []
    for row in table.rows:
        own = {name: value for name, value in row.cells.items() if name != column and name not in ignored}
        turns = unpacked(row.cells.get(column)) or []
        if not isinstance(turns, list):
            raise table.fault(
                row, f"'{column}' is no list. List the turns, each with a prompt and an answer."
            )
        places = [f", turn {place}" for place in range(1, len(turns) + 1)] or [""]
        cells = [
            dict(_turn(turn, table, row._replace(part=at))) for turn, at in zip(turns, places, strict=False)
        ]
        for record in _add_case_cells(cells, own, table, row) if turns else [own]:
            records.append((row.number, record or {"prompt": ""}))
        parts += places
    expanded = table_of(table.source, records, table.unit, table.remarks)
    expanded.rows = [row._replace(part=part) for row, part in zip(expanded.rows, parts, strict=True)]
    return replace(expanded, delimiter=table.delimiter)


def _add_case_cells(
    turns: list[dict[str, Any]], own: dict[str, Any], table: Table, row: Row
) -> list[dict[str, Any]]:
    """Adds the case's own cells to its turns: the answer and checks to the last turn, and the others to the first."""
    for name, value in own.items():
        turn = turns[-1] if is_for(name.partition(".")[0], "checks") or is_for(name, "answer") else turns[0]
        if cell_text(value) and (is_for(name, "prompt", "calls") or name in turn):
            raise table.fault(row, f"'{name}' is given beside the turns. Give it only within a turn.")
        if not is_for(name, "prompt"):
            turn.setdefault(name, value)
    return turns


def _is_old_adk_test(table: Table) -> bool:
    names = set(table.columns)
    return table.unit == "item" and {"query", "expected_tool_use"} <= names and "id" not in map(plain, names)


def _turns_column(table: Table) -> str | None:
    found = with_role(table, "turns", table.columns)
    if {"name", "data"} <= set(table.columns) and not with_role(table, "prompt", table.columns):
        found.append("data")  # ADK's older eval sets
    # A count of turns, or the name of a conversation, is a label.
    lists = (name for name in found if any(isinstance(unpacked(one), list) for one in table.values(name)))
    return next(lists, None)


def _turn(turn: Any, table: Table, row: Row) -> dict[str, Any]:
    if not isinstance(turn, dict):
        return {"prompt": cell_text(turn)}
    if _member(turn, "usercontent") is None:
        return turn
    steps = _member(turn, "intermediatedata")
    events = _items(_member(steps, "invocationevents"))
    parts = [part for event in events for part in _items(_member(_member(event, "content"), "parts"))]
    calls = [
        *_items(_member(steps, "tooluses")),
        *filter(None, (_member(part, "functioncall") for part in parts)),
    ]
    asked = _items(_member(_member(turn, "usercontent"), "parts"))
    if any(_member(part, kind) for part in asked for kind in ("inlinedata", "filedata", "functionresponse")):
        raise table.fault(
            row, "the user's message holds more than text, which cannot be sent. Remove the turn."
        )
    return {
        "query": _text(asked),
        "reference": _text(_items(_member(_member(turn, "finalresponse"), "parts"))),
        "expected_tool_use": None if steps is None else calls,
    }


def _text(parts: list[Any]) -> str:
    texts = [cell_text(_member(part, "text")) for part in parts if not _member(part, "thought")]
    return "\n".join(filter(None, texts))


def _member(value: Any, name: str) -> Any:
    """Looks a key up in any spelling, since ADK writes both snake case and camel case."""
    members = value.items() if isinstance(value, dict) else ()
    return next((item for key, item in members if plain(key) == name), None)


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
