"""One tab of the Compare screen."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.styling import MUTED
from bakeoff.console.tui.widgets.blocks import wrap
from bakeoff.console.tui.widgets.document import Document
from bakeoff.console.tui.widgets.painted import Painted
from bakeoff.console.tui.widgets.render import render
from bakeoff.core.report import Block
from bakeoff.engine.analysis.comparison.ranking import MANY

if TYPE_CHECKING:
    from bakeoff.console.tui.compare.page import ComparePage

_ROW_NAME = 20
"""The width that a table keeps for its border and the name of each row."""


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
        """Whether the tab is shown for this comparison."""
        return True

    async def fill(self, compared: ComparisonState) -> None:
        """Draw a new comparison when the tab comes into view. Slow reads go through `page.app_state.ask`."""
        raise NotImplementedError

    @property
    def most_in_chart(self) -> int:
        """How many contenders a chart can name on this screen. More get a table."""
        return MANY if self.page.has_class("-tall") else MANY // 2

    @property
    def columns_fit(self) -> bool:
        """Whether each contender can have a column under its whole name."""
        widths = [self.compared.name(name).cell_length + 2 for name in self.compared.colours]
        return len(widths) <= 2 or (len(widths) <= MANY and sum(widths) <= self.page.size.width - _ROW_NAME)

    def note(self, *notes: str | Content) -> None:
        self._notes = [
            self.compared.coloured(note).stylize_before(MUTED) if isinstance(note, str) else note
            for note in notes
            if note
        ]
        self.notes.repaint()


class ReportTab(Tab):
    """A tab that shows report blocks."""

    def compose(self) -> ComposeResult:
        self.document = Document()
        yield self.document

    def show(self, blocks: Iterable[Block]) -> None:
        self.document.show(render(blocks, self.compared.colours), keep_place=True)
