"""Fitting tables and diffs to a terminal's width. The command line and the full-screen console both use it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, zip_longest

from rich._wrap import divide_line
from rich.cells import cell_len

from bakeoff.core.names import SHORT
from bakeoff.core.report import Span, Table, Tone, toned
from bakeoff.core.text import one_line

_GAP = 2
_LONGEST_CELL = 400
_WIDEST_FIGURE_HEADING = 20
_NARROWEST_WORDS = 14
_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad", "@": "accent"}

Cell = tuple[str, Tone]


def _wrapped(line: str, width: int) -> list[str]:
    edges = [0, *divide_line(line, max(2, width)), len(line)]
    return [line[start:end].rstrip() for start, end in pairwise(edges)]


def table_rows(table: Table, width: int, header_tone: Tone, *, ruled: bool = False) -> Iterator[list[Span]]:
    """The lines of a table. Columns of figures that do not fit follow below, after the row's name again."""
    header: list[Cell] = [(one_line(text, _LONGEST_CELL), header_tone) for text in table.header]
    rows = [[(one_line(text, _LONGEST_CELL), tone) for text, tone in map(toned, row)] for row in table.rows]
    wanted = [
        max(
            min(cell_len(heading), width if table.holds_words(column) else _widest(heading)),
            *(cell_len(row[column][0]) for row in rows),
        )
        for column, (heading, _) in enumerate(header)
    ]
    for number, columns in enumerate(_parts(table, wanted, width)):
        widths = _narrowed(table, {column: wanted[column] for column in columns}, width)
        if number:
            yield []
        yield from _lines(table, header, widths)
        if ruled:
            yield [("─" * _total(list(widths.values())), "border")]
        for row in rows:
            yield from _lines(table, row, widths)


def _widest(heading: str) -> int:
    """A heading over figures wraps, but a contender's short name is not broken."""
    return _WIDEST_FIGURE_HEADING if " " in heading else SHORT


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _parts(table: Table, wanted: Sequence[int], width: int) -> list[list[int]]:
    """The columns, in as many groups as the width requires. A table that ends in words is never split."""
    if table.last_words:
        return [list(range(len(wanted)))]
    names = list(range(min(table.words, len(wanted))))
    least = list(wanted)
    for column in names:  # a long name without spaces is hard to read once it is broken
        longest = max(
            (cell_len(word) for row in table.rows for word in toned(row[column])[0].split()), default=0
        )
        least[column] = min(
            wanted[column], longest + 6 if _NARROWEST_WORDS < longest <= width * 0.6 else _NARROWEST_WORDS
        )
    parts = [list(names)]
    for column in range(table.words, len(wanted)):
        if parts[-1] != names and _total([least[each] for each in (*parts[-1], column)]) > width:
            parts.append(list(names))
        parts[-1].append(column)
    return parts


def _narrowed(table: Table, widths: dict[int, int], width: int) -> dict[int, int]:
    """Narrows the widest column of words until the table fits. Figures wrap only if that is not enough."""
    for _ in range(_total(list(widths.values())) - width):
        words = [each for each in widths if table.holds_words(each) and widths[each] > _NARROWEST_WORDS // 2]
        widest = max(words or widths, key=widths.__getitem__)
        widths[widest] = max(2, widths[widest] - 1)
    return widths


def _lines(table: Table, row: Sequence[Cell], widths: dict[int, int]) -> Iterator[list[Span]]:
    cells = (_wrapped(row[column][0], width) for column, width in widths.items())
    for texts in zip_longest(*cells, fillvalue=""):
        line: list[Span] = []
        for text, (column, width) in zip(texts, widths.items(), strict=True):
            cell, padding = (text, row[column][1]), " " * (width - cell_len(text))
            line += [" " * _GAP, cell, padding] if table.holds_words(column) else [" " * _GAP, padding, cell]
        yield line[1:]


def code_lines(text: str, language: str) -> Iterator[Cell]:
    """Each line with its tone. Only a diff has tones."""
    lines, in_hunk = text.replace("\r\n", "\n").strip("\n").split("\n"), False
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        # A removed line that began with "-- " looks like a file's name, but no "+++" follows it.
        names_file = line.startswith("diff ") or (line.startswith("--- ") and following.startswith("+++ "))
        in_hunk = line.startswith("@@") or (in_hunk and not names_file)
        if language != "diff":
            yield line, "plain"
        elif in_hunk:
            yield line, _DIFF_TONES.get(line[:1], "muted")
        else:
            yield line, "strong" if line.startswith("+++ ") else "faint"
