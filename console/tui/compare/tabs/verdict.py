"""The tabs on the verdict: the contenders' main figures, and all their scores."""

from functools import partial

from textual.app import ComposeResult

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.styling import FAINT, GOOD, KEY, MUTED, WARN, Part, styled
from bakeoff.console.tui.trial.page import TrialPage
from bakeoff.console.tui.widgets.chart import Canvas, Chart, rows, scale
from bakeoff.console.tui.widgets.table import Column, Index, Table
from bakeoff.core.errors import UserError
from bakeoff.core.report import toned
from bakeoff.core.score import Measure, score_words
from bakeoff.core.text import quantity
from bakeoff.engine.analysis.comparison.records import Standing
from bakeoff.engine.analysis.comparison.tables import summary
from bakeoff.engine.store.filters import Filter


class Verdict(Tab):
    heading = "Verdict"

    def compose(self) -> ComposeResult:
        self.table, self.chart = Index[int](), Chart()
        self.table.add_class("brief")
        yield self.table
        yield self.chart
        yield self.notes

    async def fill(self, compared: ComparisonState) -> None:
        comparison, figures = compared.comparison, summary(compared.comparison)

        def column(place: int) -> Column[int]:
            def cell(row: int) -> tuple[str, str]:
                colour = compared.colours[comparison.contenders[row].contender]
                return toned(figures.rows[row][place])[0], {0: colour, 2: "bold"}.get(place, "")

            return Column(figures.header[place], cell, most=44, right=place >= figures.words)

        self.table.show(range(len(figures.rows)), [column(place) for place in range(len(figures.header))])
        self.chart.draw(
            self._paint if any(each.accuracy is not None for each in comparison.contenders) else None
        )
        baseline = comparison.baseline.sentence if comparison.baseline else ""
        warnings = (styled((f"! {warning}", WARN)) for warning in comparison.warnings)
        self.note(
            *warnings,
            *([baseline, " ".join(figures.notes)] if self.page.has_class("-tall") else figures.notes[1:]),
        )
        self.chart.styles.max_height = 3 * len(figures.rows) + 3

    def _paint(self, canvas: Canvas) -> None:
        contenders = self.compared.comparison.contenders
        rows(canvas, [each.contender for each in contenders])
        ends = (end for each in contenders for end in (each.low, each.accuracy, each.high))
        scale(canvas, "x", ends, self.compared.comparison.unit)
        for place, each in enumerate(contenders):
            colour = self.compared.colours[each.contender]
            if each.low is not None and each.high is not None:
                canvas.points([each.low, each.high], [-place] * 2, "─", colour, joined=True)
                canvas.points([each.low], [-place], "├", colour)
                canvas.points([each.high], [-place], "┤", colour)
            if each.accuracy is not None:
                canvas.points([each.accuracy], [-place], "●", colour)

    def on_table_chosen(self) -> None:
        chosen = self.compared.comparison.contenders[self.table.cursor]

        async def show() -> None:
            own = Filter(runs=(chosen.run,), contender=chosen.label)
            if not (
                trials := await self.page.app_state.ask(lambda store: list(store.trials.ids(own, "case")))
            ):
                raise UserError(f"{chosen.contender} has no trials yet.")
            self.app.push_screen(TrialPage(trials, about=chosen.contender))

        self.page.attempt(show, "open")


class Scores(Tab):
    heading = "Scores"

    def compose(self) -> ComposeResult:
        self.table = Table[Measure]()
        yield self.table
        yield self.notes

    async def fill(self, compared: ComparisonState) -> None:
        columns = [
            Column[Measure](
                "Score",
                lambda row: (score_words(row.name), KEY if row.name == compared.comparison.score else ""),
            ),
            *(
                Column(compared.name(each.contender), partial(self._cell, each), right=True)
                for each in compared.comparison.contenders
            ),
            Column("", lambda row: (row.summary, FAINT), grow=True, spare=1),
        ]
        self.table.show(compared.measures, columns)
        self.note("Means. ▴ marks the best, which may be chance: Enter tests that score.")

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
