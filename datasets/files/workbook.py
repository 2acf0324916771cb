"""Excel workbooks."""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import openpyxl
from openpyxl.utils.cell import get_column_letter, range_boundaries

from bakeoff.core.decoding import MEGABYTE, SIZE_LIMIT
from bakeoff.core.errors import UserError, suggest
from bakeoff.datasets.files.cell_formats import formatted
from bakeoff.datasets.files.header import find_header
from bakeoff.datasets.files.table import Grid, Known, cell_text, check_size, quoted

# openpyxl has no error of its own for a damaged file. XML errors are SyntaxErrors, and defusedxml,
# which it uses when installed, refuses entities with a ValueError.
_DAMAGE: tuple[type[Exception], ...]
_DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, SyntaxError, ValueError, TypeError)
_DAMAGE += (LookupError, RuntimeError, AttributeError, ArithmeticError)


def read_workbook(data: bytes, source: str, known: Known, sheet: str | None) -> Grid:
    """The named sheet, or else the one that holds the table."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
            _check(archive, source)
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            chosen = _choose(book.worksheets, source, known, sheet)
            # openpyxl's read-only mode omits merged, hidden and formula cells, so the XML is searched for them.
            markup = archive.read(chosen._worksheet_path)
            grid = Grid(source, _rows(chosen, source), [f"Format: xlsx, sheet '{chosen.title}'."])
            _refuse_uncomputed(markup, source)
            _fill_merged(markup, grid)
    except _DAMAGE as error:
        raise UserError(f"{source} is a damaged workbook ({error}). Open it and save it again.") from None
    others = [name for name in book.sheetnames if name != chosen.title]
    if others:
        grid.remarks.append(f"Sheets passed over: {quoted(others)}.")
    if re.search(rb'<(?:\w+:)?(?:row|col) [^>]*hidden="(?:1|true)"', markup):
        grid.remarks.append("Hidden rows and columns are read like the others.")
    return grid


def _check(archive: zipfile.ZipFile, source: str) -> None:
    if not any(name.startswith("xl/") and name.endswith("workbook.xml") for name in archive.namelist()):
        raise UserError(
            f"{source} is a zip archive but no xlsx workbook. Unpack it, or save it as xlsx or CSV."
        )
    if sum(member.file_size for member in archive.infolist()) > SIZE_LIMIT:
        raise UserError(f"{source} unpacks to more than {SIZE_LIMIT // MEGABYTE} MB. Save it as CSV.")


def _choose(sheets: Sequence[Any], source: str, known: Known, wanted: str | None) -> Any:
    by_title = {sheet.title: sheet for sheet in sheets}
    if wanted is not None:
        if wanted not in by_title:
            raise UserError(
                f"{source} has no sheet '{wanted}'.{suggest(wanted, by_title)} It has {quoted([*by_title])}."
            )
        return by_title[wanted]
    ranks = {title: _rank(sheet, source, known) for title, sheet in by_title.items()}
    best = [title for title, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1 and ranks[best[0]][0]:
        raise UserError(f"{source} has tables on the sheets {quoted(best)}. Name one: '{source}#{best[0]}'.")
    return by_title[best[0]]


def _rank(sheet: Any, source: str, known: Known) -> tuple[bool, int, bool]:
    head = [cells for _, cells in _rows(sheet, source, 200) if any(map(cell_text, cells))]
    top = find_header(head, known)
    names = 0 if top is None else sum(known(cell_text(cell)) for cell in head[top])
    return bool(head), min(names, 2), sheet.sheet_state == "visible"


def _rows(sheet: Any, source: str, last: int | None = None) -> list[tuple[int, Sequence[Any]]]:
    # Some programs declare a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    rows: list[tuple[int, Sequence[Any]]] = []
    size = 0
    for number, cells in enumerate(sheet.iter_rows(max_row=last), 1):
        size += len(cells)
        # Formatted but empty rows often run to a sheet's last, so those count as a cell each.
        check_size(source, len(rows), size + number)
        values = [_value(cell) for cell in cells]
        while values and values[-1] is None:
            values.pop()
        if values:
            rows.append((number, values))
    return rows


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return value.replace("_x000D_\n", "\n").replace("_x000D_", "\n").replace("\r\n", "\n")
    return value if value is None else formatted(value, cell.number_format)


def _refuse_uncomputed(markup: bytes, source: str) -> None:
    formulas = rb"<c ([^>]*)>\s*<f\b[^>]*?(?:/>|>[^<]*</f>)\s*(?:<v\s*/>|<v></v>)?\s*</c>"
    for attributes in re.findall(formulas, markup):
        place = re.search(rb'r="(\w+)"', attributes)
        if place and b't="str"' not in attributes:
            raise UserError(
                f"{source}, cell {place[1].decode()}: the formula has never been computed. "
                "Open the workbook in a spreadsheet program and save it."
            )


def _fill_merged(markup: bytes, grid: Grid) -> None:
    """Copies a cell that is merged downwards into every row that it spans."""
    rows = {number: list(cells) for number, cells in grid.rows}
    last = max(rows, default=0)
    filled = []
    for span in re.findall(rb'mergeCell ref="([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)"', markup):
        column, top, _, bottom = (bound or 1 for bound in range_boundaries(span.decode()))
        if bottom > top and column <= len(rows.get(top, ())):
            filled.append(get_column_letter(column))
            for cells in filter(None, map(rows.get, range(top + 1, min(bottom, last) + 1))):
                cells += [None] * (column - len(cells))
                cells[column - 1] = rows[top][column - 1]
    if filled:
        grid.rows = list(rows.items())
        grid.remarks.append(f"Merged cells in column {', '.join(sorted(set(filled)))} count for each row.")
