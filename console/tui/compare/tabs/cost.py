"""The score against what it took: tokens, time or money."""

from textual.app import ComposeResult

from bakeoff.console.tui.compare.scales import scale
from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.widgets.chart import Canvas, Chart

_AXES = (("tokens", "tokens", "tokens"), ("seconds", "seconds", "working time"), ("cost_usd", "usd", "cost"))


class Cost(Tab):
    heading = "Cost"
    BINDINGS = keys(key("x", "axis", "tokens/time/cost", "Plot against tokens, time or cost"))
    _axis = 0

    def compose(self) -> ComposeResult:
        self.chart = Chart()
        yield self.notes
        yield self.chart

    async def fill(self, compared: ComparisonState) -> None:
        self.action_axis(0)

    def action_axis(self, by: int = 1) -> None:
        self._axis = (self._axis + by) % len(_AXES)
        field, _, words = _AXES[self._axis]
        self._points = [
            (spent, each.accuracy, each)
            for each in self.compared.comparison.contenders
            if (spent := getattr(each, field)) is not None and each.accuracy is not None
        ]
        self._starred = field == self.compared.comparison.cost_basis
        star = " ★ Nobody did better on both." * (
            self._starred and any(each.unbeaten for *_, each in self._points)
        )
        self.note(f"Mean {self.compared.score_name} against {words} per trial.{star}")
        self.chart.draw(
            self._paint if self._points else None, f"No contender has both a score and known {words}."
        )

    def _paint(self, canvas: Canvas) -> None:
        right = scale(canvas, "x", (x for x, _, _ in self._points), _AXES[self._axis][1], margin=0.1)
        top = scale(canvas, "y", (y for _, y, _ in self._points), self.compared.comparison.unit)
        row, cell = top / max(1, canvas.height - 4), right / max(1, canvas.width - 8)
        taken = [(x - cell, x + cell, y) for x, y, _ in self._points]
        for x, y, each in self._points:
            # The nearest place where its name covers no other.
            size = (len(each.contender) + 1) * cell
            places = [
                (start, y + rows * row)
                for rows in (0, 1, -1, 2, -2, 3, -3)
                for start in (x + 2 * cell, x - size - cell)
            ]
            free = (
                (start, level)
                for start, level in places
                if 0 <= start <= right - size and 0 <= level <= top
                if not any(
                    start < b and a < start + size and abs(level - at) < row * 0.99 for a, b, at in taken
                )
            )
            start, level = next(free, places[0])
            taken.append((start, start + size, level))
            canvas.label(start, level, each.contender, self.compared.colours[each.contender])
        for x, y, each in self._points:
            canvas.points(
                [x],
                [y],
                "★" if self._starred and each.unbeaten else "●",
                self.compared.colours[each.contender],
            )
