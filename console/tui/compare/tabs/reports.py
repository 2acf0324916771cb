"""The tabs that only show a report: the comparison's details, and the report of each family of tasks."""

from typing import TYPE_CHECKING

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import ReportTab
from bakeoff.core.family import Family
from bakeoff.core.report import Caveat
from bakeoff.engine.analysis.comparison.tables import details
from bakeoff.engine.analysis.family_reports import family_report

if TYPE_CHECKING:
    from bakeoff.console.tui.compare.page import ComparePage


class Details(ReportTab):
    heading = "Details"

    async def fill(self, compared: ComparisonState) -> None:
        self.show([*map(Caveat, compared.comparison.warnings), *details(compared.comparison)])


class FamilyReport(ReportTab):
    def __init__(self, page: "ComparePage", family: Family) -> None:
        super().__init__(page)
        self._family, self.heading = family, family.title

    def applies(self, compared: ComparisonState) -> bool:
        return self._family in compared.reporting

    async def fill(self, compared: ComparisonState) -> None:
        self.show(
            await self.page.app_state.ask(lambda store: family_report(store, self._family, compared.runs))
        )
