"""Unpacks columns whose cells hold JSON objects, so that a CSV reads as the same records in JSON would."""

from dataclasses import replace
from typing import Any

from bakeoff.core.experiment import Selection
from bakeoff.datasets.calls import unpacked
from bakeoff.datasets.fields import given_names
from bakeoff.datasets.files.records import table_of
from bakeoff.datasets.files.table import Table, cell_text
from bakeoff.datasets.names import is_for, plain


def with_objects_unpacked(table: Table, selection: Selection) -> Table:
    given = given_names(selection)
    objects = {name: found for name in table.columns if (found := _objects(table, name, given))}
    if not objects:
        return table
    records = [
        (row.number, row.cells | {name: found[at] or {} for name, found in objects.items()})
        for at, row in enumerate(table.rows)
    ]
    return replace(table_of(table.source, records, table.unit, table.remarks), delimiter=table.delimiter)


def _objects(table: Table, column: str, given: list[str]) -> list[Any]:
    """The column's objects, if they wrap what a case needs. JSON that is itself the prompt or the answer stays."""
    first = next((cell for row in table.rows if cell_text(cell := row.cells.get(column))), None)
    if (
        table.headerless
        or plain(column) in map(plain, given)
        or not isinstance(members := unpacked(first), dict)
    ):
        return []
    named = any(name.startswith(f"{column}.") for name in given) or plain(column) == "metadata"
    if not named and not any(is_for(f"{column}.{key}", "prompt", "answer") for key in members):
        return []
    found = [unpacked(value) if cell_text(value) else None for value in table.values(column)]
    for row, value in zip(table.rows, found, strict=True):
        if value is not None and not isinstance(value, dict):
            if plain(column) == "metadata":
                return []
            raise table.fault(row, f"'{column}' is no JSON object, as it is in the first row. Correct it.")
    return found
