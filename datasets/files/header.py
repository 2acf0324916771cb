"""From a grid of cells to a table: which row names the columns, and which rows hold data."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line, plural
from bakeoff.datasets.files.table import Grid, Known, Row, Table, cell_text, check_size, places

_HEADER_SEARCH_ROWS = 50
_NUMBER = re.compile(r"[-+−$€£]?\d[\d.,/ ]*%?")
_RULE = re.compile(r":?[-=]+:?")
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?", re.IGNORECASE)

Numbered = Sequence[tuple[int, Sequence[Any]]]


def find_header(rows: Sequence[Sequence[Any]], known: Known) -> int | None:
    """The index of the row with the most known column names."""
    filled = [_filled(cells[:1000]) for cells in rows[:_HEADER_SEARCH_ROWS]]
    names = [len(set(filter(known, texts))) for texts in filled]
    if max(names, default=0) > 1:
        return names.index(max(names))
    # One name alone may be a title, or an answer that happens to be "input": the shape must agree.
    top = _first_full(filled)
    if top is not None and names[top] and not any(map(_is_sentence, filled[top])):
        return top
    alone = [index for index, texts in enumerate(filled) if names[index] and len(texts) == 1]
    return alone[0] if alone and len(filled[0]) == 1 else None


def to_table(grid: Grid, known: Known, headerless: bool = False) -> Table:
    rows = [row for row in grid.rows if any(map(cell_text, row[1]))]
    if not rows:
        raise UserError(f"{grid.source} is empty.")
    head = [cells for _, cells in rows[:_HEADER_SEARCH_ROWS]]
    check_size(grid.source, len(rows), columns=max(map(len, head)))
    top = find_header(head, known)
    table = Table(grid.source, [], [], remarks=list(grid.remarks), delimiter=grid.delimiter)
    if top is None:
        top = _first_full([_filled(cells) for cells in head]) or 0
        table.headerless = headerless or _is_data(head[top], head[top + 1 :])
    header = [" ".join(cell_text(cell).split()) for cell in head[top]]
    if table.headerless:
        header = [str(place) if name else "" for place, name in enumerate(header, 1)]
        table.remarks.append("There is no header row, so the columns are named 1, 2, ...")
        # Above data, a lone question is a row with a gap, not a title.
        top = next((index for index in range(top) if _is_question(_filled(head[index])[0])), top)
    if top:
        titles = places("row", [number for number, _ in rows[:top]])
        table.remarks.append(f"Passed over as titles: {titles} ('{one_line(_filled(head[0])[0], 40)}').")
    check_size(grid.source, len(rows), len(rows) * len(header))
    table.columns = _unique_columns(header, f"{grid.source}, row {rows[top][0]}")
    _add_rows(table, _data_rows(table, rows[top if table.headerless else top + 1 :], header), header)
    table.columns = [
        column
        for column, name in zip(table.columns, header, strict=True)
        if name or not table.is_empty(column)
    ]
    return table


def _filled(cells: Sequence[Any]) -> list[str]:
    return [text for text in map(cell_text, cells) if text]


def _first_full(filled: list[list[str]]) -> int | None:
    """The index of the first row with several cells, which therefore is not a title."""
    return next((index for index, texts in enumerate(filled) if len(texts) > 1), None)


def _is_question(text: str) -> bool:
    return text.endswith(("?", "？", "。"))


def _is_sentence(text: str) -> bool:
    return _is_question(text) and len(text.split()) > 3


def _is_data(first: Sequence[Any], rest: Sequence[Sequence[Any]]) -> bool:
    texts = [cell_text(cell) for cell in first]
    if any(_NUMBER.fullmatch(text) or _is_sentence(text) for text in texts):
        return True
    for place, text in enumerate(texts):
        below = [cell_text(cells[place]) for cells in rest if place < len(cells)]
        if text and below and all(map(_NUMBER.fullmatch, below)):
            return False
    return any(_is_question(text) or len(text.split()) > 5 for text in texts)


def _unique_columns(header: list[str], where: str) -> list[str]:
    columns = [name or f"column {place}" for place, name in enumerate(header, 1)]
    name, times = Counter(columns).most_common(1)[0]
    if times > 1:
        raise UserError(f"{where}: {times} columns are named '{name}'. Rename or remove all but one.")
    return columns


def _data_rows(table: Table, body: Numbered, header: list[str]) -> Numbered:
    """Drops ruled lines, totals, comments and repeated headers, and adds a remark on each kind."""
    passed: dict[str, list[int]] = defaultdict(list)
    if body and all(map(_RULE.fullmatch, _filled(body[0][1]))):
        passed["a ruled line"].append(body[0][0])
    if len(body) > 2:
        word, *sums = _filled(body[-1][1])
        if _TOTAL.fullmatch(word) and all(map(_NUMBER.fullmatch, sums)):
            passed["a total"].append(body[-1][0])
    names = _filled(header)
    for number, cells in body:
        if (
            len(cells) == 1 < len(names)
            and (text := cell_text(cells[0]))[0] == "#"
            and not _is_question(text)
        ):
            passed["comments"].append(number)
        elif cell_text(cells[0]) == header[0] and not table.headerless and _filled(cells) == names:
            passed["a repeated header"].append(number)
    table.remarks += [f"Passed over as {why}: {places('row', numbers)}." for why, numbers in passed.items()]
    left_out = {number for numbers in passed.values() for number in numbers}
    return [row for row in body if row[0] not in left_out]


def _add_rows(table: Table, body: Numbered, header: list[str]) -> None:
    columns = table.columns
    width = max(place for place, name in enumerate(header, 1) if name)
    # A comma too many shifts a row's cells, and shows even where the last one is empty.
    even = table.delimiter and sum(len(cells) == len(header) for _, cells in body) * 2 >= len(body) > 1
    for number, cells in body:
        row = Row(number, dict(zip(columns, cells, strict=False)))
        table.rows.append(row)
        if len(cells) <= width:
            continue
        if extra := _filled(cells[width:]):
            cause = f"'{one_line(extra[0], 40)}' lies beyond the table's {plural(width, 'column')}"
            fix = "Give its column a name"
        elif even and len(cells) > len(header) and cell_text(cells[width - 1]):
            cause = f"it has {len(cells)} cells, and the other rows have {len(header)}"
            fix = "Remove the empty one"
        else:
            continue
        split = f", or put quotes around a cell that holds {table.delimiter!r}" if table.delimiter else ""
        raise table.fault(row, f"{cause}. {fix}{split}.")
