"""Every score of every contender. Enter makes one the score that the verdict is about."""

from functools import partial

from textual.app import ComposeResult

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.styling import FAINT, GOOD, KEY, MUTED, Part
from bakeoff.console.tui.widgets.table import Column, Table
from bakeoff.core.score import Measure
from bakeoff.core.text import quantity
from bakeoff.engine.analysis.comparison.records import Standing


class Scores(Tab):
    heading = "Scores"

    def compose(self) -> ComposeResult:
        self.table = Table[Measure]()
        yield self.table
        yield self.notes

    async def fill(self, compared: ComparisonState) -> None:
        columns = [
            Column[Measure](
                "Score", lambda row: (row.name, KEY if row.name == compared.comparison.score else "")
            ),
            *(
                Column(compared.name(each.contender), partial(self._cell, each), right=True)
                for each in compared.comparison.contenders
            ),
            Column("", lambda row: (row.summary, FAINT), grow=True, spare=1),
        ]
        self.table.show(compared.measures, columns)
        self.note(
            "Means. ▴ marks the best, which need not be surely so: Enter gives the verdict on that score."
        )

    def _cell(self, standing: Standing, measure: Measure) -> Part:
        value = _mean(standing, measure)
        known = {
            mean for each in self.compared.comparison.contenders if (mean := _mean(each, measure)) is not None
        }
        if len(known) > 1 and measure.better and value == (max if measure.better == "higher" else min)(known):
            return f"▴ {quantity(value, measure.unit)}", GOOD
        return quantity(value, measure.unit), MUTED if value is None else ""

    def on_table_chosen(self) -> None:
        if self.table.current:
            self.page.ask(score=self.table.current.name)


def _mean(standing: Standing, measure: Measure) -> float | None:
    spent = {"tokens": standing.tokens, "seconds": standing.seconds, "cost_usd": standing.cost_usd}
    return (spent | standing.scores).get(measure.name)
