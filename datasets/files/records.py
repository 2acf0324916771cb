"""From a JSON or YAML document to a table, however its records are laid out."""

from collections.abc import Iterable, Mapping
from typing import Any

from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line
from bakeoff.datasets.files import header
from bakeoff.datasets.files.table import (
    Document,
    Grid,
    Known,
    Row,
    Table,
    cell_text,
    check_size,
    places,
    quoted,
)


def to_table(document: Document, known: Known, headerless: bool = False) -> Table:
    value, source, remarks = document.value, document.source, list(document.remarks)
    if isinstance(value, dict):
        value = _records(value, source, known, remarks)
    if not isinstance(value, list):
        raise UserError(f"{source} is not a dataset: it holds no list of records.")
    check_size(source, len(value))
    numbered = list(zip(document.lines or range(1, len(value) + 1), value, strict=True))
    if value and all(isinstance(item, list) for item in value):
        return header.to_table(Grid(source, numbered, remarks), known, headerless)
    return table_of(source, numbered, "line" if document.lines else "item", remarks)


def table_of(source: str, records: Iterable[tuple[int, Any]], unit: str, remarks: list[str]) -> Table:
    """Makes a table of numbered records. Nested members become columns such as `metadata.level`."""
    table = Table(source, [], [], unit, remarks)
    columns: dict[str, Any] = {}
    empty = []
    for number, record in records:
        if record is None or record == {}:
            empty.append(number)
            continue
        if not isinstance(record, dict):
            found = one_line(cell_text(record), 40)
            raise table.fault(
                Row(number, {}), f"'{found}' is not a record. Write an object with named fields."
            )
        if dict in map(type, record.values()):
            record = _flat(record, "")
        columns.update(record)
        table.rows.append(Row(number, record))
    if empty:
        remarks.append(f"Passed over as empty: {places(unit, empty)}.")
    check_size(source, len(table.rows), len(table.rows) * len(columns), len(columns))
    table.columns = list(columns)
    _merge_spellings(table)
    return table


def _flat(record: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    flat = {}
    for key, value in record.items():
        flat.update(_flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value})
    return flat


def _merge_spellings(table: Table) -> None:
    """Merges columns such as `Answer`, `answer` and `answer `, which records typed by hand often have."""
    first: dict[str, str] = {}
    for column in list(table.columns):
        kept = first.setdefault(column.strip().casefold(), column)
        rows = [row.cells for row in table.rows if column in row.cells] if kept != column else []
        if rows and not any(kept in cells for cells in rows):
            for cells in rows:
                cells[kept] = cells.pop(column)
            table.columns.remove(column)


def _records(value: dict[str, Any], source: str, known: Known, remarks: list[str]) -> Any:
    members = list(value.values())
    named = [key for key in value if known(key)]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    if (
        named
        and all(isinstance(member, list) for member in members)
        and not _holds_records(members[0], known)
    ):
        remarks.append("Layout: a list for each column.")
        if len(set(map(len, members))) > 1:
            lengths = ", ".join(f"'{key}' has {len(column)}" for key, column in value.items())
            raise UserError(f"{source}: the columns differ in length ({lengths}). Fill the gaps.")
        return [dict(zip(value, cells, strict=True)) for cells in zip(*members, strict=True)]
    if members and all(isinstance(member, dict) for member in members):
        if named and set(members[0]) & set(members[-1]) and not any(map(known, members[0])):
            remarks.append("Layout: by column, then by row.")
            index = dict.fromkeys(key for column in members for key in column)
            check_size(source, len(index), len(index) * len(value))
            return [{name: column.get(key) for name, column in value.items()} for key in index]
        if not named and all(any(map(known, member)) for member in members):
            remarks.append("Layout: a record under each id.")
            return [{"id": key, **record} for key, record in value.items()]
    return _unwrapped(value, source, known, remarks)


def _unwrapped(value: dict[str, Any], source: str, known: Known, remarks: list[str]) -> Any:
    # A list under a known name, such as the turns of a conversation, is part of a single record.
    lists = [key for key, member in value.items() if _holds_records(member, known) and not known(key)]
    if not lists and any(map(known, _flat(value, ""))):
        return [value]
    lists = lists or [key for key, member in value.items() if _holds_records(member, bool)]
    if len(lists) > 1:
        raise UserError(f"{source} holds several lists of records: {quoted(lists)}. Keep one in the file.")
    inner = next(iter(value.values())) if len(value) == 1 else None
    if not lists and isinstance(inner, dict) and any(isinstance(one, dict | list) for one in inner.values()):
        return _records(inner, source, known, remarks)
    if not lists:
        raise UserError(
            f"{source} is not a dataset: it has no list of records, only {quoted([*value]) or '{}'}."
        )
    others = [key for key in value if key != lists[0]]
    remarks.append(
        f"The records are under '{lists[0]}'." + (f" Not used: {quoted(others)}." if others else "")
    )
    return value[lists[0]]


def _holds_records(member: Any, known: Known) -> bool:
    first = next(filter(None, member), None) if isinstance(member, list) else None
    return isinstance(first, dict) and any(map(known, _flat(first, "")))
