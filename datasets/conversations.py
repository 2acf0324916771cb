"""Cases of several turns: ours, under `turns`, and the eval sets of Google's Agent Development Kit (ADK)."""

from dataclasses import replace
from typing import Any

from bakeoff.datasets.calls import unpacked
from bakeoff.datasets.fields import with_role
from bakeoff.datasets.files.records import table_of
from bakeoff.datasets.files.table import Row, Table, cell_text
from bakeoff.datasets.names import plain, role_of

_BOOKKEEPING = ("creationtimestamp", "sessioninput", "initialsession", "initialstate", "finalsessionstate")


def is_adk(table: Table) -> bool:
    return table.unit == "item" and (_is_old_test(table) or _turns_column(table, adk_only=True) is not None)


def by_turn(table: Table) -> Table:
    """A row for each turn. The turns of one case share its number, and the first has its other cells."""
    if _is_old_test(table):
        table.remarks.append(
            "As in ADK, the items are the turns of one conversation. For separate cases, rename "
            "'expected_tool_use' to 'reference_trajectory'."
        )
        return replace(table, rows=[Row(1, row.cells, f", turn {row.number}") for row in table.rows])
    column = _turns_column(table)
    if column is None:
        return table
    ignored = [name for name in table.columns if plain(name.partition(".")[0]) in _BOOKKEEPING]
    if any(any(table.texts(name)) for name in ignored if "state" in name.lower()):
        table.remarks.append("The session state in the file is not passed to the agent.")
    records, parts = [], []
    for row in table.rows:
        own = {name: value for name, value in row.cells.items() if name != column and name not in ignored}
        turns = unpacked(row.cells.get(column)) or [{}]
        if not isinstance(turns, list):
            raise table.fault(
                row, f"'{column}' is not a list. List the turns, each with a prompt and an answer."
            )
        if turns != [{}] and any(
            (role_of(name) or ("",))[0] in ("prompt", "answer") and own[name] for name in own
        ):
            raise table.fault(row, f"there is a prompt or an answer beside '{column}'. Move it into a turn.")
        for place, turn in enumerate(turns, 1):
            at = row._replace(part=f", turn {place}" if len(turns) > 1 else "")
            records.append(
                (row.number, (own if place == 1 else {}) | _turn(turn, table, at) or {"prompt": ""})
            )
            parts.append(at.part)
    expanded = table_of(table.source, records, table.unit, table.remarks)
    expanded.rows = [row._replace(part=part) for row, part in zip(expanded.rows, parts, strict=True)]
    return replace(expanded, delimiter=table.delimiter)


def _is_old_test(table: Table) -> bool:
    names = set(table.columns)
    return table.unit == "item" and {"query", "expected_tool_use"} <= names and "id" not in map(plain, names)


def _turns_column(table: Table, adk_only: bool = False) -> str | None:
    names = set(map(plain, table.columns))
    if {"name", "data"} <= names and not with_role(table, "prompt", table.columns):
        return next(name for name in table.columns if plain(name) == "data")
    if adk_only and "evalid" not in names:
        return None
    found = with_role(table, "turns", table.columns)[:1]
    # A count of turns, or the name of a conversation, is a label.
    lists = found and any(isinstance(unpacked(value), list) for value in table.values(found[0]))
    return found[0] if lists else None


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
    """ADK writes its keys in snake case or in camel case."""
    return (
        next((item for key, item in value.items() if plain(key) == name), None)
        if isinstance(value, dict)
        else None
    )


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []
