"""Printing a comparison."""

from collections.abc import Iterable

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from bakeoff.core.report import Table
from bakeoff.core.text import literal, one_line
from bakeoff.engine.analysis.comparison.records import Comparison
from bakeoff.engine.analysis.comparison.tables import details, summary

_GUTTER = 2
_NARROWEST_WORDS = 14


def print_comparison(console: Console, comparison: Comparison, brief: bool = False) -> None:
    """The verdict over the contenders' table and, unless brief, all that explains it."""
    console.print(Text(literal(comparison.verdict), style="bold"))
    console.print()
    _print_table(console, summary(comparison))
    for warning in comparison.warnings:
        console.print(Text(f"! {literal(warning)}", style="yellow"))
    print_tables(console, () if brief else details(comparison))


def print_tables(console: Console, tables: Iterable[Table]) -> None:
    for table in tables:
        console.print()
        console.print(Text(literal(table.title), style="bold"))
        _print_table(console, table)


def _print_table(console: Console, table: Table) -> None:
    if table.rows:
        header, *rows = [[one_line(cell, 200) for cell in row] for row in (table.header, *table.rows)]
        for columns in _fitting(header, rows, table.words, console.width):
            grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
            for column in columns:
                if column < table.words:
                    grid.add_column(Text(header[column]), overflow="fold")
                else:
                    width = _width(header, rows, column)
                    grid.add_column(Text(header[column]), justify="right", overflow="fold", width=width)
            for row in rows:
                grid.add_row(*(Text(row[column]) for column in columns))
            console.print(grid)
    for note in table.notes:
        console.print(Text(literal(note), style="dim" if table.rows else ""))


def _width(header: list[str], rows: list[list[str]], column: int) -> int:
    """A figure is never broken; a long heading is."""
    return max(min(cell_len(header[column]), 20), *(cell_len(row[column]) for row in rows))


def _fitting(header: list[str], rows: list[list[str]], words: int, width: int) -> list[list[int]]:
    """The columns in as many tables as the terminal needs, each led by those that name the row."""
    leading = list(range(words))
    room = width - sum(min(_width(header, rows, column), _NARROWEST_WORDS) + _GUTTER for column in leading)
    parts, left = [list(leading)], room + _GUTTER
    for column in range(words, len(header)):
        needed = _width(header, rows, column) + _GUTTER
        if needed > left and len(parts[-1]) > words:
            parts.append(list(leading))
            left = room + _GUTTER
        parts[-1].append(column)
        left -= needed
    return parts
