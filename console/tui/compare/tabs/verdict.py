"""The tabs on the verdict: the contenders' main figures, and all their scores."""

from functools import partial
from typing import Any

from textual.app import ComposeResult

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.styling import FAINT, GOOD, KEY, MUTED, WARN, Part, short, styled
from bakeoff.console.tui.trial.page import TrialPage
from bakeoff.console.tui.widgets.chart import Canvas, Chart, interval_bar, rows, scale
from bakeoff.console.tui.widgets.table import Column, Index, Table
from bakeoff.core.errors import UserError
from bakeoff.core.names import shortened
from bakeoff.core.report import toned
from bakeoff.core.score import Measure, score_words
from bakeoff.core.text import UNKNOWN, quantity
from bakeoff.engine.analysis.comparison.ranking import in_order
from bakeoff.engine.analysis.comparison.records import Standing
from bakeoff.engine.analysis.comparison.tables import summary
from bakeoff.engine.store.filters import Filter

_SHORT_NAME = 14
"""Beside a longer name, the least useful figures give way on a narrow screen."""


class Verdict(Tab):
    heading = "Verdict"

    def compose(self) -> ComposeResult:
        self.table, self.chart = Index[int](), Chart()
        yield self.table
        yield self.chart
        yield self.notes

    async def fill(self, compared: ComparisonState) -> None:
        comparison, figures = compared.comparison, summary(compared.comparison)
        order = [comparison.contenders.index(each) for each in in_order(comparison)]
        cells = dict(zip(order, figures.rows, strict=True))
        many, tall = len(order) > self.most_in_chart, self.page.has_class("-tall")
        is_long = any(compared.name(name).cell_length > _SHORT_NAME for name in compared.colours)
        ends = [end for each in comparison.contenders for end in (each.low, each.accuracy, each.high)]

        def column(place: int) -> Column[int]:
            def cell(row: int) -> tuple[str, str]:
                colour = compared.colours[comparison.contenders[row].contender]
                text = shortened(toned(cells[row][place])[0], compared.colours)
                return text, {0: colour, 2: "bold"}.get(place, "")

            empty = all(toned(row[place])[0] in ("0", "$0", UNKNOWN) for row in figures.rows)
            spare = (4 if empty else {3: 2, 5: 1}.get(place, 0)) if place > 2 and (many or is_long) else 0
            return Column(figures.header[place], cell, most=44, right=place >= figures.words, spare=spare)

        def bar(row: int) -> Part:
            each, width = comparison.contenders[row], max(12, min(40, self.page.size.width - 100))
            drawn = interval_bar(each.low, each.accuracy, each.high, ends, comparison.unit, width)
            return drawn, compared.colours[each.contender]

        columns = [column(place) for place in range(len(figures.header))]
        columns[3:3] = [Column("", bar, most=40, spare=3)] * many
        self.table.show(order, columns)
        self.table.set_class(not many, "brief")
        self.chart.display = not many
        self.chart.draw(
            self._paint if any(each.accuracy is not None for each in comparison.contenders) else None
        )
        baseline = comparison.baseline.sentence if comparison.baseline else ""
        warnings = (styled((f"! {shortened(text, compared.colours)}", WARN)) for text in comparison.warnings)
        effects = styled(" ".join(each.sentence for each in comparison.factors))
        brief = [" ".join(figures.notes[1:])] if many else figures.notes[1:]
        below = [baseline, " ".join(figures.notes)] if tall else brief
        self.note(effects if tall or not many else "", *warnings, *below)
        self.chart.styles.max_height = 3 * len(figures.rows) + 3

    def _paint(self, canvas: Canvas) -> None:
        contenders = in_order(self.compared.comparison)
        rows(canvas, [short(each.contender, self.compared.colours) for each in contenders])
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
        chosen = self.compared.comparison.contenders[self.table.current or 0]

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
        self.table = Table[Any]()
        yield self.table
        yield self.notes

    async def fill(self, compared: ComparisonState) -> None:
        if not self.columns_fit:
            self._by_contender(compared)
            return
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

    def _by_contender(self, compared: ComparisonState) -> None:
        """A row for each contender, and as many of the scores as fit."""
        standings = in_order(compared.comparison)
        measures = [
            each for each in compared.measures if any(_mean(own, each) is not None for own in standings)
        ]
        columns = [
            Column[Standing](each.name, partial(self._cell, measure=each), right=True, spare=place)
            for place, each in enumerate(measures)
        ]
        self.table.show(standings, [Column("Contender", lambda row: compared.name(row.contender)), *columns])
        self.note("Means. ▴ marks the best, which may be chance: m tests a score.")

    def _cell(self, standing: Standing, measure: Measure) -> Part:
        value = _mean(standing, measure)
        known = {
            mean for each in self.compared.comparison.contenders if (mean := _mean(each, measure)) is not None
        }
        if len(known) > 1 and measure.better and value == (max if measure.better == "higher" else min)(known):
            return f"▴ {quantity(value, measure.unit)}", GOOD
        return quantity(value, measure.unit), MUTED if value is None else ""

    def on_table_chosen(self) -> None:
        if isinstance(self.table.current, Measure):
            self.page.ask(score=self.table.current.name)


def _mean(standing: Standing, measure: Measure) -> float | None:
    spent = {"tokens": standing.tokens, "seconds": standing.seconds, "cost_usd": standing.cost_usd}
    return (spent | standing.scores).get(measure.name)
