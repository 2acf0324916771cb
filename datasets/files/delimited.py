"""Reads CSV and TSV, and detects the delimiter."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from bakeoff.core.decoding import SIZE_LIMIT
from bakeoff.core.errors import UserError
from bakeoff.datasets.files.header import find_header
from bakeoff.datasets.files.json_text import lines_of
from bakeoff.datasets.files.table import ROW_LIMIT, Grid, Known, check_size

# Where two fit equally well, the one that is rarer in running text is the delimiter.
_FORMATS = {"\t": "TSV", ";": "CSV with semicolons", ",": "CSV", "|": "CSV with bars"}
_SAMPLE = 1_000_000

Rows = list[tuple[int, Sequence[Any]]]


def read_delimited(text: str, source: str, known: Known) -> Grid:
    csv.field_size_limit(SIZE_LIMIT)
    if declared := re.match(r'"?sep=([\t;,|])"?[\t;,|]*\n', text, re.IGNORECASE):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = max(_FORMATS, key=lambda candidate: _fit(text[:_SAMPLE], candidate, known))
    check_size(source, 0, text.count(delimiter))
    remarks = [f"Format: {_FORMATS[delimiter]}."]
    rows: Rows = []
    try:
        rows.extend(_rows(text, delimiter, strict=True))
    except csv.Error:
        rows = _rows_with_bad_quotes(text, delimiter, f"{source}, row {len(rows) + 1}", remarks)
    else:
        if delimiter == "\t" and _quotes_swallow_rows(text, rows):
            rows = _unquoted(text, remarks)
    check_size(source, len(rows))
    return Grid(source, rows, remarks, delimiter)


def _rows(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, Sequence[Any]]]:
    reader = csv.reader(lines_of(text), delimiter=delimiter, skipinitialspace=True, strict=strict)
    return enumerate(islice(reader, ROW_LIMIT + 1), 1)


def _rows_with_bad_quotes(text: str, delimiter: str, where: str, remarks: list[str]) -> Rows:
    # Aligning columns by hand leaves spaces after closing quotes.
    sign = re.escape(delimiter)
    trimmed = re.sub(rf'((?:^|{sign}) *+"(?:[^"]|"")*+") *+(?={sign}|$)', r"\1", text, flags=re.MULTILINE)
    try:
        return list(_rows(trimmed, delimiter, strict=True))
    except csv.Error:
        if delimiter != "\t":
            raise UserError(
                f"{where}: a quotation mark opens a cell but does not close it at the cell's end. "
                'Put the whole cell in quotes, and write a quote inside it twice ("").'
            ) from None
    return _unquoted(text, remarks)


def _quotes_swallow_rows(text: str, rows: Rows) -> bool:
    """Whether a quote opens on one line and closes on another, though each line is a full row."""
    if '"' not in text or not any("\t" in cell and "\n" in cell for _, cells in rows for cell in cells):
        return False
    return len({line.count("\t") for line in lines_of(text) if line.strip()}) == 1


def _unquoted(text: str, remarks: list[str]) -> Rows:
    """Splits at tabs only. Many programs write TSV without quoting, so a cell may begin with a quotation mark."""
    remarks.append("Quotation marks are read as part of the text.")
    lines = islice(lines_of(text), ROW_LIMIT + 1)
    return [(number, line.rstrip("\n").split("\t")) for number, line in enumerate(lines, 1)]


def _fit(text: str, delimiter: str, known: Known) -> tuple[int, bool, float]:
    """Ranks a delimiter by how many column names it finds, whether it splits the rows, and how evenly."""
    rows = [cells for _, cells in islice(_rows(text, delimiter, strict=False), 200) if any(cells)]
    if not rows:
        return 0, False, 0
    header = find_header(rows, known)
    widths = Counter(map(len, rows[header:]))
    width = widths.most_common(1)[0][0] if header is None else len(rows[header])
    names = 0 if header is None else sum(map(known, rows[header][:1000]))
    return names, width > 1, widths[width] / widths.total()
