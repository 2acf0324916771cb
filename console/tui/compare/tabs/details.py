"""Every table of the report: each pair's test, pass@k, and the rest."""

from textual.app import ComposeResult

from bakeoff.console.tui.compare.study import Study
from bakeoff.console.tui.compare.tab import Tab, figures
from bakeoff.console.tui.look import WARN
from bakeoff.console.tui.widgets.blocks import Block, Text
from bakeoff.console.tui.widgets.document import Document
from bakeoff.engine.comparison.tables import details


class Details(Tab):
    heading = "Details"

    def compose(self) -> ComposeResult:
        self.document = Document()
        yield self.document

    async def fill(self, study: Study) -> None:
        blocks: list[Block] = [
            Text((warning, WARN), lead=("! ", WARN)) for warning in study.comparison.warnings
        ]
        for table in details(study.comparison):
            blocks += figures(study, table, first=not blocks)
        self.document.show(blocks, keep_place=True)
