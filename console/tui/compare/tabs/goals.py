"""The work on goals: who did better and at what price, then each goal's checks, rubric and files."""

from textual.app import ComposeResult

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab, figures
from bakeoff.console.tui.widgets.blocks import Block
from bakeoff.console.tui.widgets.document import Document
from bakeoff.engine.goals import goal_tables_of, has_goals


class Goals(Tab):
    heading = "Goals"

    def applies(self, compared: ComparisonState) -> bool:
        return any(map(has_goals, compared.runs))

    def compose(self) -> ComposeResult:
        self.document = Document()
        yield self.document

    async def fill(self, compared: ComparisonState) -> None:
        blocks: list[Block] = []
        for table in await self.page.app_state.ask(lambda store: goal_tables_of(store, compared.runs)):
            blocks += figures(compared, table, first=not blocks)
        self.document.show(blocks, keep_place=True)
