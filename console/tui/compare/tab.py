"""One tab of the Compare screen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from textual.containers import Vertical
from textual.content import Content

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.styling import MUTED, styled
from bakeoff.console.tui.widgets.blocks import Block, Drawn, Heading, Text, fit, wrap
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.engine.analysis.comparison.tables import Table as Figures

if TYPE_CHECKING:
    from bakeoff.console.tui.compare.page import ComparePage


class Tab(Vertical):
    heading = ""
    compared: ComparisonState

    def __init__(self, page: ComparePage) -> None:
        super().__init__(classes="panel")
        self.page = page
        self.notes = Painted(lambda width: [line for note in self._notes for line in wrap(note, width)])
        self.notes.add_class("notes")
        self._notes: Sequence[Content] = ()

    def applies(self, compared: ComparisonState) -> bool:
        """If not, it is left out."""
        return True

    async def fill(self, compared: ComparisonState) -> None:
        """Draw a new comparison when the tab comes into view. Slow reads go through `page.app_state.ask`."""
        raise NotImplementedError

    def note(self, *notes: str | Content) -> None:
        self._notes = [
            self.compared.coloured(note).stylize_before(MUTED) if isinstance(note, str) else note
            for note in notes
            if note
        ]
        self.notes.repaint()


def figures(compared: ComparisonState, table: Figures, *, first: bool = False) -> Iterator[Block]:
    """One of the tables that reports and the command line show too."""
    yield Heading(table.title, gap=not first)
    if table.rows:
        yield Drawn(lambda width: _grid(compared, table, width))
    yield from (Text(compared.coloured(note).stylize_before(MUTED)) for note in table.notes)


def _grid(compared: ComparisonState, table: Figures, width: int) -> Iterator[Content]:
    """Columns that do not fit follow below, again led by those that name the row."""
    cells = [[compared.coloured(cell).stylize_before(MUTED) for cell in table.header]]
    cells += [list(map(compared.coloured, row)) for row in table.rows]
    widths = [
        min(width * 2 // 5, max(cell.cell_length for cell in column)) for column in zip(*cells, strict=True)
    ]
    left = list(range(table.words, len(widths)))
    while left:
        shown = [*range(table.words), left.pop(0)]
        while left and sum(widths[column] + 2 for column in (*shown, left[0])) - 2 <= width:
            shown.append(left.pop(0))
        for row in cells:
            yield styled("  ").join(
                fit(row[column], widths[column], right=column >= table.words) for column in shown
            )
        yield from [styled()] * bool(left)
