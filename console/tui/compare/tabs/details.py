"""Every table of the report: each pair's test, pass@k, and the rest."""

from textual.app import ComposeResult

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab, figures
from bakeoff.console.tui.styling import WARN
from bakeoff.console.tui.widgets.blocks import Block, Text
from bakeoff.console.tui.widgets.document import Document
from bakeoff.engine.analysis.comparison.tables import details


class Details(Tab):
    heading = "Details"

    def compose(self) -> ComposeResult:
        self.document = Document()
        yield self.document

    async def fill(self, compared: ComparisonState) -> None:
        blocks: list[Block] = [
            Text((warning, WARN), lead=("! ", WARN)) for warning in compared.comparison.warnings
        ]
        for table in details(compared.comparison):
            blocks += figures(compared, table, first=not blocks)
        self.document.show(blocks, keep_place=True)
