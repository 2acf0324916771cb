"""The tabs that show a report: the details, the roles of teams, and the report of each task family."""

from functools import partial
from typing import TYPE_CHECKING

from bakeoff.console.tui.compare.state import ComparisonState, extendable
from bakeoff.console.tui.compare.tab import ReportTab
from bakeoff.console.tui.dialogs import ChooseMany
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.launcher import Resumption
from bakeoff.core.family import Family
from bakeoff.core.names import shortened
from bakeoff.core.report import Block, Caveat, Line
from bakeoff.core.text import plural
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.comparison.tables import (
    baseline_tables,
    breakdown_tables,
    details,
    factor_tables,
    ranking_blocks,
    role_tables,
)
from bakeoff.engine.analysis.family_reports import family_report

if TYPE_CHECKING:
    from bakeoff.console.tui.compare.page import ComparePage


class Details(ReportTab):
    heading = "Details"

    async def fill(self, compared: ComparisonState) -> None:
        found = compared.comparison
        verdict = [Line([shortened(found.verdict, compared.colours)])] * self.page.crowded
        self.show([*verdict, *map(Caveat, found.warnings), *details(found)])


class Factors(ReportTab):
    """What each factor of a sweep changes, and a grid of two."""

    heading = "Factors"
    BINDINGS = keys(
        key("b", "by", "by factor", "Choose a factor, or two for a grid, or a factor and a label")
    )
    _by: tuple[str, ...] = ()

    def applies(self, compared: ComparisonState) -> bool:
        return bool(compared.comparison.factors)

    def _names(self) -> list[str]:
        return [*(each.name for each in self.compared.comparison.factors), *self.compared.comparison.labels]

    async def fill(self, compared: ComparisonState) -> None:
        found, asked = compared.comparison, compared.question
        if by := [name for name in self._by if name in self._names()]:
            read = partial(
                compare, score=asked.score, contenders=asked.contenders, cluster_by=asked.cluster_by
            )
            found = await self.page.app_state.ask(lambda store: read(store, asked.runs, by=by))
        by_label = breakdown_tables(found, found.breakdown) if found.breakdown else []
        self.show([*factor_tables(found), *by_label])

    def action_by(self) -> None:
        def choose(by: list[str]) -> None:
            self._by = tuple(by[-2:])
            self.page.action_tab(0)

        options = [(name, name, "") for name in dict.fromkeys(self._names())]
        self.app.push_screen(ChooseMany("One factor, or two for a grid", options, self._by, choose))


class Ranking(ReportTab):
    """Local models, best first, with their speed and memory."""

    heading = "Models"

    def applies(self, compared: ComparisonState) -> bool:
        return any(each.tokens_per_second for each in compared.comparison.contenders)

    async def fill(self, compared: ComparisonState) -> None:
        # On a small screen, warnings above the table would push it out of view.
        self.show(sorted(ranking_blocks(compared.comparison), key=lambda block: isinstance(block, Caveat)))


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


class Roles(ReportTab):
    """What each role of a team spent and changed, and whether a vote of the cheapest contender does as well."""

    heading = "Roles"
    BINDINGS = keys(key("v", "vote", "run the vote", "Run the repeats that the fair baseline needs"))

    def applies(self, compared: ComparisonState) -> bool:
        return bool(compared.comparison.baseline) or any(
            each.roles for each in compared.comparison.contenders
        )

    async def fill(self, compared: ComparisonState) -> None:
        teams: list[Block] = [table for table in role_tables(compared.comparison, bars=True) if table.rows]
        teams = teams or [Line([("No contender here is a team.", "muted")])]
        self.show([*teams, *baseline_tables(compared.comparison)])
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        baseline = self.compared.comparison.baseline
        return action != "vote" or bool(baseline and baseline.votes < baseline.votes_needed)

    def action_vote(self) -> None:
        run, baseline = extendable(self.compared), self.compared.comparison.baseline
        repeats = max(baseline.votes_needed if baseline else 0, run.experiment.repeats)
        trials = (repeats - run.experiment.repeats) * run.cases * len(run.contenders)
        question = f"Raise {run.id} to {plural(repeats, 'repeat')}, which is {plural(trials, 'trial')} more?"
        self.page.offer("The fair baseline", question, Resumption(run.id, {"repeats": repeats}))
