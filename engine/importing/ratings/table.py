"""Reading a table that names a trial in each row and a score in each further column."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from bakeoff.core.errors import UserError
from bakeoff.core.text import one_line
from bakeoff.datasets.files.read import read_table
from bakeoff.datasets.files.table import Row, Table, cell_text, quoted
from bakeoff.scoring.metrics import IDS

SUCCESS = "task_success"
# In order of preference: our own export has both `contender` and `agent`.
_FIELDS = {
    "case": ("case", "caseid", "taskid", "instanceid", "task"),
    "contender": ("contender", "agentname", "agent", "system"),
    "repeat": ("repeat",),
    "rater": ("rater", "annotator"),
    "comment": ("comment", "comments", "note", "notes"),
}
_OUTCOMES = ("success", "resolved", "correct")
_METRIC = re.compile(r"m(\d)[._](\d)(?!\d)", re.IGNORECASE)
_BLANK = ("", "-", "–", "—", "n/a", "na", "#n/a", "nan", "null", "none")
_TRUE, _FALSE = ("1", "1.0", "true", "yes"), ("0", "0.0", "false", "no")

ParseCell = Callable[[str, str], float]
"""Given a score's name and a cell's text, returns the value or raises ValueError to say what is expected."""


@dataclass(frozen=True)
class Line:
    """One row of the table, parsed."""

    row: Row
    case: str
    contender: str
    """Empty where the table has no such column."""
    repeat: int | None
    rater: str
    comment: str
    success: bool | None
    values: dict[str, float]


@dataclass(frozen=True)
class RatingsTable:
    table: Table
    lines: list[Line]
    remarks: list[str]


def plain(name: str) -> str:
    """Drop case and punctuation, so that `SWE-agent` and `swe_agent` compare equal."""
    return re.sub(r"[\W_]", "", name.casefold())


def read_ratings_table(given: Path | Table, scores: Collection[str], read: ParseCell) -> RatingsTable:
    """Read the table. A column holds a score if it is named in `scores`, or starts with a metric id or `score:`."""
    names = {plain(name): name for name in scores} | dict.fromkeys(_OUTCOMES, SUCCESS)
    field_names = {name for aliases in _FIELDS.values() for name in aliases}

    def is_known(cell: str) -> bool:
        return plain(cell) in field_names or _score_in(cell, names) is not None

    table = given if isinstance(given, Table) else read_table(given, is_known)
    spelled = {plain(column): column for column in table.columns}
    fields = {
        field: next((spelled[name] for name in aliases if name in spelled), "")
        for field, aliases in _FIELDS.items()
    }
    if not fields["case"]:
        raise UserError(
            f"{table.source} names no task. Call that column task_id or case. It has: {quoted(table.columns)}."
        )
    columns = {column: name for column in table.columns if (name := _score_in(column, names))}
    if not set(columns.values()) - {SUCCESS}:
        raise UserError(
            f"{table.source} has no column of a score. Name each as the score (reasoning_quality), "
            f"by its id (M2.4), or as score:NAME. It has: {quoted(table.columns)}."
        )
    ignored = [column for column in table.columns if column not in columns and column not in fields.values()]
    lines = [_line(table, row, fields, columns, read) for row in table.rows]
    return RatingsTable(table, lines, [f"Columns passed over: {quoted(ignored)}."] if ignored else [])


def _score_in(column: str, names: dict[str, str]) -> str | None:
    bare = column.removeprefix("score:").strip()
    if metric := _METRIC.match(bare):
        name = IDS.get(f"M{metric[1]}.{metric[2]}")
        return None if name == "resources" else name
    is_own = column.startswith("score:") and re.fullmatch(r"[\w-]+", bare)
    return None if "@" in bare else names.get(plain(bare), bare if is_own else None)


def _line(table: Table, row: Row, fields: dict[str, str], columns: dict[str, str], read: ParseCell) -> Line:
    case, contender, repeat, rater, comment = (cell_text(row.cells.get(fields[field])) for field in _FIELDS)
    if not case or (fields["contender"] and not contender):
        raise table.fault(
            row, f"'{fields['contender' if case else 'case']}' is empty. Fill it in, or remove the row."
        )
    if repeat and not re.fullmatch(r"[0-9]{1,4}", repeat):
        raise table.fault(
            row, f"the repeat '{one_line(repeat, 40)}' should be a whole number, counted from 0."
        )
    values: dict[str, float] = {}
    for column, name in columns.items():
        if (text := cell_text(row.cells.get(column))).lower() in _BLANK:
            continue
        try:
            value = _parse_outcome(text) if name == SUCCESS else read(name, text)
        except ValueError as error:
            raise table.fault(row, f"'{column}' is '{one_line(text, 40)}'. {error}") from None
        if values.setdefault(name, value) != value:
            raise table.fault(row, f"two columns give {name}, and they differ. Remove one.")
    success = bool(values.pop(SUCCESS)) if SUCCESS in values else None
    return Line(row, case, contender, int(repeat) if repeat else None, rater, comment, success, values)


def _parse_outcome(text: str) -> bool:
    if text.lower() not in _TRUE + _FALSE:
        raise ValueError("It should be 1 or 0, true or false, yes or no.")
    return text.lower() in _TRUE
