"""The score of these contenders over all the runs on the same dataset."""

from textual.app import ComposeResult

from bakeoff.console.tui.compare.scales import scale
from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.styling import styled
from bakeoff.console.tui.widgets.chart import Canvas, Chart
from bakeoff.engine.analysis.comparison import trend
from bakeoff.engine.store import Store

_MOST_RUNS = 20
_SYMBOLS = "●◆▲■★▼○◇"

Series = dict[str, dict[str, float]]
"""By contender, then by run."""


class Trend(Tab):
    heading = "Trend"

    def compose(self) -> ComposeResult:
        self.chart = Chart()
        yield self.notes
        yield self.chart

    async def fill(self, compared: ComparisonState) -> None:
        self._runs, self._series = await self.page.app_state.ask(lambda store: _history(store, compared))
        enough = len(self._runs) > 1
        legend = (
            styled((f"{_SYMBOLS[number % len(_SYMBOLS)]} {name}  ", compared.colours[name]))
            for number, name in enumerate(self._series)
        )
        guide = f"Mean {compared.score_name} by run, for the same agent and model. Settings may differ."
        self.note(guide * enough, styled(*legend) if enough else "")
        self.chart.draw(
            self._paint if enough else None,
            "A trend takes two runs of your own with the same agent, model and dataset.",
        )

    def _paint(self, canvas: Canvas) -> None:
        canvas.axis("x", -0.2, len(self._runs) - 0.8, list(enumerate(self._runs)))
        scale(
            canvas,
            "y",
            (y for own in self._series.values() for y in own.values()),
            self.compared.comparison.unit,
        )
        for joined in (True, False):
            for number, (name, own) in enumerate(self._series.items()):
                symbol = "braille" if joined else _SYMBOLS[number % len(_SYMBOLS)]
                canvas.points(
                    list(map(self._runs.index, own)),
                    list(own.values()),
                    symbol,
                    self.compared.colours[name],
                    joined=joined,
                )


def _history(store: Store, compared: ComparisonState) -> tuple[list[str], Series]:
    """The sample is no part of it. A contender is followed across revisions, by its agent and model."""
    datasets, standings = {run.dataset for run in compared.runs}, compared.comparison.contenders
    runs = {run.id: run for run in [run for run in store.runs.all() if run.dataset in datasets][:_MOST_RUNS]}
    series: Series = {}
    points = trend(store, list(runs), score=compared.comparison.score) if runs else []
    for point in points:
        who = next(each for each in runs[point.run].contenders if each.label == point.contender)
        alike = [each for each in standings if (each.agent, each.model) == (who.agent, who.model)]
        if alike:
            name = next((each for each in alike if each.label == who.label), alike[0]).contender
            series.setdefault(name, {}).setdefault(point.run, point.value)
    shown = {run for own in series.values() for run in own}
    return list(dict.fromkeys(point.run for point in points if point.run in shown)), series
