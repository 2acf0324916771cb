"""What the readers return: a grid of cells, a JSON-like document, or a table made from either."""

import datetime
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bakeoff.core.errors import UserError

Known = Callable[[str], bool]
"""Whether a cell is a column name that the caller expects. It is used to find the header below any title rows."""

ROW_LIMIT = 1_000_000
COLUMN_LIMIT = 20_000
CELL_LIMIT = 20_000_000

SPREADSHEET_ERRORS = frozenset(
    ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!")
)
_PADDING = " \t\n\r\xa0\u2007\u202f\u3000\u200b\ufeff"


class Row(NamedTuple):
    number: int
    """The number of the row, line or item in the file, counted from 1."""
    cells: dict[str, Any]
    part: str = ""
    """Added to the number in messages where one record gives several rows, such as `, turn 2`."""


@dataclass
class Table:
    source: str
    columns: list[str]
    rows: list[Row]
    unit: str = "row"
    """What the numbers of the rows count: rows, lines or items."""
    remarks: list[str] = field(default_factory=list)
    delimiter: str | None = None
    headerless: bool = False
    """Without a header row, the columns are named 1, 2, ..."""
    variables: list[str] = field(default_factory=list)
    """The columns that the file declares as inputs of the task."""

    def fault(self, row: Row, cause: str) -> UserError:
        return UserError(f"{self.source}, {self.unit} {row.number}{row.part}: {cause}")

    def texts(self, column: str) -> list[str]:
        return cell_texts(self.values(column))

    def values(self, column: str) -> list[Any]:
        return [row.cells.get(column) for row in self.rows]

    def is_empty(self, column: str) -> bool:
        return not any(cell_text(row.cells.get(column)) for row in self.rows)

    def places(self, indexes: Sequence[int]) -> str:
        """Where the rows at these indexes are in the file."""
        return places(self.unit, [self.rows[index].number for index in indexes])


@dataclass
class Grid:
    """Numbered rows of cells, before any is known to be the header."""

    source: str
    rows: list[tuple[int, Sequence[Any]]]
    remarks: list[str]
    delimiter: str | None = None


@dataclass
class Document:
    """JSON or YAML. A file with several values, such as JSON Lines, is a list of them."""

    source: str
    value: Any
    remarks: list[str]
    lines: list[int] | None = None
    """For a file with several values, the line on which each starts."""


def check_size(source: str, rows: int, cells: int = 0, columns: int = 0) -> None:
    """Refuses too large a table: a file well within the size limit can have more rows than fit in memory."""
    if rows > ROW_LIMIT:
        raise UserError(f"{source} has more than {ROW_LIMIT:,} rows. Split it.")
    if columns > COLUMN_LIMIT:
        raise UserError(f"{source} has more than {COLUMN_LIMIT:,} columns. Write each record as a row.")
    if cells > CELL_LIMIT:
        raise UserError(f"{source} has more than {CELL_LIMIT:,} cells. Split it, or remove unused columns.")


def cell_text(value: object) -> str:
    """A cell as a person would write it, without padding. Empty for a missing value."""
    if isinstance(value, str):
        return value.strip(_PADDING)
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        # Fifteen digits hide binary noise, as spreadsheets do. NaN is how pandas writes a gap.
        return f"{value:.15g}" if value == value else ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str) if value else ""
    return str(value)


def cell_texts(values: Sequence[Any]) -> list[str]:
    return [value.strip(_PADDING) if type(value) is str else cell_text(value) for value in values]


def places(unit: str, numbers: Sequence[int]) -> str:
    """Lists positions for a message, as in `row 4` or `rows 4, 9, 11 and 20 more`."""
    more = f" and {len(numbers) - 3:,} more" if len(numbers) > 3 else ""
    return f"{unit}{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:3]))}{more}"


def quoted(names: Sequence[str]) -> str:
    more = f" and {len(names) - 15:,} more" if len(names) > 15 else ""
    return ", ".join(f"'{name[:60]}'" for name in names[:15]) + more
