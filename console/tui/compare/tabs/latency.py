"""How long trials took: a box for each contender."""

from statistics import quantiles

from textual.app import ComposeResult

from bakeoff.console.tui.compare.scales import rows, scale
from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.widgets.chart import Canvas, Chart
from bakeoff.core.text import duration
from bakeoff.engine.analysis.comparison import latencies
from bakeoff.engine.store import Store


class Latency(Tab):
    heading = "Latency"

    def compose(self) -> ComposeResult:
        self.chart = Chart()
        yield self.chart
        yield self.notes

    async def fill(self, compared: ComparisonState) -> None:
        def read(store: Store) -> dict[str, list[float]]:
            found = latencies(store, compared.question.runs, contenders=compared.question.contenders)
            return {name: _five_numbers(times) for name, times in found.items() if times}

        self._boxes = await self.page.app_state.ask(read)
        self.chart.draw(self._paint if self._boxes else None, "No trial here has a known working time.")
        self.chart.styles.max_height = 3 * len(self._boxes) + 3
        self.note(
            "Working time: the fastest, the middle half with its median, the slowest." * bool(self._boxes),
            *(
                f"{each.contender}: median {duration(each.seconds_median)}, 95% within {duration(each.seconds_p95)}, "
                f"first token after {duration(each.first_token)}"
                for each in compared.comparison.contenders[: self.page.size.height // 5]
                if each.contender in self._boxes
            ),
        )

    def _paint(self, canvas: Canvas) -> None:
        rows(canvas, list(self._boxes))
        scale(canvas, "x", (box[-1] for box in self._boxes.values()), "seconds")
        for place, (name, (fastest, low, median, high, slowest)) in enumerate(self._boxes.items()):
            colour, level = self.compared.colours[name], [-place] * 2
            canvas.points([fastest, slowest], level, "─", colour, joined=True)
            canvas.points([fastest], level[:1], "├", colour)
            canvas.points([slowest], level[:1], "┤", colour)
            canvas.points([low, high], level, "▒", colour, joined=True)
            canvas.points([median], level[:1], "█", colour)


def _five_numbers(times: list[float]) -> list[float]:
    middle = quantiles(times, method="inclusive") if len(times) > 1 else times * 3
    return [times[0], *middle, times[-1]]
