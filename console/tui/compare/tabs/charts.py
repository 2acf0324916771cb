"""The tabs that chart the score or the time: by label, against cost, as latency and as a trend."""

from functools import partial
from itertools import cycle
from statistics import quantiles

from textual.app import ComposeResult

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import ReportTab, Tab
from bakeoff.console.tui.dialogs import ChooseMany
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.styling import short, styled
from bakeoff.console.tui.widgets.chart import Canvas, Chart, interval_bar, rows, scale
from bakeoff.console.tui.widgets.document import Document
from bakeoff.core.report import Table
from bakeoff.core.text import duration
from bakeoff.engine.analysis.comparison import compare, latencies, trend
from bakeoff.engine.analysis.comparison.ranking import in_order
from bakeoff.engine.analysis.comparison.records import Breakdown
from bakeoff.engine.analysis.comparison.tables import breakdown_tables
from bakeoff.engine.store import Store


class Labels(ReportTab):
    heading = "Labels"
    BINDINGS = keys(
        key("b", "by", "by label", "Choose one label to break the score down by, or two for a grid")
    )
    _breakdown: Breakdown | None = None

    def applies(self, compared: ComparisonState) -> bool:
        return bool(compared.comparison.labels)

    def compose(self) -> ComposeResult:
        self.chart, self.document = Chart(), Document()
        yield self.chart
        yield self.document

    async def fill(self, compared: ComparisonState) -> None:
        asked, labels = compared.question, compared.comparison.labels
        by = [label for label in asked.by if label in labels] or compared.grid or labels[:1]
        self.chart.draw(None)  # the old bars may be of other contenders
        self._breakdown = None
        read = partial(compare, score=asked.score, contenders=asked.contenders, by=by)
        found = await self.page.app_state.ask(lambda store: read(store, asked.runs)) if by else None
        self._breakdown = found.breakdown if found else None
        self.show(breakdown_tables(found, found.breakdown) if found and found.breakdown else [])
        bars = len(self._breakdown.groups) * (len(compared.colours) + 1) if self._breakdown else 0
        self.chart.display = (
            len(by) == 1
            and len(compared.colours) <= self.most_in_chart
            and 0 < bars * 2 <= self.page.size.width - 10
        )
        self.document.set_class(self.chart.display, "under-chart")
        self.chart.draw(self._paint if bars else None)

    def _paint(self, canvas: Canvas) -> None:
        groups, colours = self._breakdown.groups if self._breakdown else (), self.compared.colours
        means = [[group.contenders[name].accuracy for name in colours] for group in groups]
        scale(canvas, "y", (mean for own in means for mean in own), self.compared.comparison.unit)
        # Along x the unit is a column, so that all bars are equally wide.
        room = canvas.columns // len(groups)
        step = max(1, min(7, room // (len(colours) + 1)))
        middles = [(place * room + room // 2, group.values[0]) for place, group in enumerate(groups)]
        canvas.axis("x", 0, canvas.columns - 1, middles)
        for (middle, _), own in zip(middles, means, strict=True):
            for number, (mean, colour) in enumerate(zip(own, colours.values(), strict=True)):
                left = middle - step * len(colours) // 2 + number * step
                if mean is not None:
                    canvas.bar(left - 0.25, left + max(0, step - 2) + 0.25, mean, colour)

    def action_by(self) -> None:
        labels = self.compared.comparison.labels
        options = [(label, label, "") for label in labels]
        marked = self._breakdown.by if self._breakdown else ()
        self.app.push_screen(
            ChooseMany(
                "One label, or two for a grid", options, marked, lambda by: self.page.ask(by=tuple(by[-2:]))
            )
        )


_AXES = (("tokens", "tokens", "tokens"), ("seconds", "seconds", "working time"), ("cost_usd", "usd", "cost"))
_MODEL_AXES = (
    ("tokens_per_second", "count", "tokens written per second"),
    ("memory_bytes", "bytes", "memory"),
)


class Cost(Tab):
    """The score against tokens, time, money, or a local model's speed or memory."""

    heading = "Cost"
    BINDINGS = keys(key("x", "axis", "other axis", "Plot against tokens, time, cost, speed or memory"))
    _axis = 0

    def applies(self, compared: ComparisonState) -> bool:
        return len(compared.comparison.contenders) > 1

    def compose(self) -> ComposeResult:
        self.chart = Chart()
        yield self.notes
        yield self.chart

    async def fill(self, compared: ComparisonState) -> None:
        self.action_axis(0)

    def action_axis(self, by: int = 1) -> None:
        contenders = self.compared.comparison.contenders
        axes = [*_AXES, *(axis for axis in _MODEL_AXES if any(getattr(each, axis[0]) for each in contenders))]
        self._axis = (self._axis + by) % len(axes)
        field, self._unit, words = axes[self._axis]
        self._points = [
            (spent, each.accuracy, each)
            for each in contenders
            if (spent := getattr(each, field)) is not None and each.accuracy is not None
        ]
        self._starred = field == self.compared.comparison.cost_basis
        star = " ★ Nobody did better on both." * (
            self._starred and any(each.unbeaten for *_, each in self._points)
        )
        few = " Only the best are named." * (len(self._points) > self.most_in_chart)
        per_trial = " per trial" * (self._axis < len(_AXES))
        self.note(f"Mean {self.compared.score_name} against {words}{per_trial}.{star}{few}")
        self.chart.draw(
            self._paint if self._points else None, f"No contender has both a score and known {words}."
        )

    def _paint(self, canvas: Canvas) -> None:
        right = scale(canvas, "x", (x for x, _, _ in self._points), self._unit, margin=0.1)
        top = scale(canvas, "y", (y for _, y, _ in self._points), self.compared.comparison.unit)
        row, cell = top / max(1, canvas.height - 4), right / max(1, canvas.width - 8)
        taken = [(x - cell, x + cell, y) for x, y, _ in self._points]
        ranking = self.compared.comparison.ranking
        first = sorted(
            self._points, key=lambda point: (not point[2].unbeaten, ranking.index(point[2].contender))
        )
        for x, y, each in first[: self.most_in_chart]:
            # The nearest place where its name covers no other.
            name = short(each.contender, self.compared.colours)
            size = (len(name) + 1) * cell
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
            if (found := next(free, None)) is None and len(first) > self.most_in_chart:
                continue
            start, level = found or places[0]
            taken.append((start, start + size, level))
            canvas.label(start, level, name, self.compared.colours[each.contender])
        for x, y, each in self._points:
            symbol = "★" if self._starred and each.unbeaten else "●"
            canvas.points([x], [y], symbol, self.compared.colours[each.contender])


class Latency(ReportTab):
    heading = "Latency"

    def applies(self, compared: ComparisonState) -> bool:
        return any(each.seconds is not None for each in compared.comparison.contenders)

    def compose(self) -> ComposeResult:
        self.chart, self.document = Chart(), Document()
        yield self.document
        yield self.chart
        yield self.notes

    async def fill(self, compared: ComparisonState) -> None:
        def read(store: Store) -> dict[str, list[float]]:
            found = latencies(store, compared.question.runs, contenders=compared.question.contenders)
            return {name: _five_numbers(times) for name, times in found.items() if times}

        self._boxes = await self.page.app_state.ask(read)
        self.document.display = many = len(self._boxes) > self.most_in_chart
        self.chart.display = not many
        if many:
            self.show([self._table(compared)])
            self.note("Working time: the median, within the middle half of the trials.")
            self.document.focus()
            return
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

    def _table(self, compared: ComparisonState) -> Table:
        ends, lines = [box[3] for box in self._boxes.values()], []
        for each in in_order(compared.comparison):
            if box := self._boxes.get(each.contender):
                times = map(duration, (each.seconds_median, each.seconds_p95, each.first_token))
                lines.append(
                    [each.contender, *times, interval_bar(box[1], box[2], box[3], ends, "seconds", 14)]
                )
        return Table("", ["Contender", "Median", "95% within", "First token", ""], lines)

    def _paint(self, canvas: Canvas) -> None:
        rows(canvas, [short(name, self.compared.colours) for name in self._boxes])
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


_MOST_RUNS = 20
_SYMBOLS = "●◆▲■★▼○◇"

Series = dict[str, dict[str, float]]
"""By contender, then by run."""


class Trend(Tab):
    """The score of these contenders over all runs on the same dataset."""

    heading = "Trend"

    def applies(self, compared: ComparisonState) -> bool:
        return compared.has_history

    def compose(self) -> ComposeResult:
        self.chart = Chart()
        yield self.notes
        yield self.chart

    async def fill(self, compared: ComparisonState) -> None:
        most = self.most_in_chart
        self._runs, self._series = await self.page.app_state.ask(
            lambda store: _history(store, compared, most)
        )
        enough = len(self._runs) > 1
        legend = (
            styled((f"{symbol} {short(name, compared.colours)}  ", compared.colours[name]))
            for symbol, name in zip(cycle(_SYMBOLS), self._series)
        )
        guide = f"Mean {compared.score_name} by run, for the same agent and model. Settings may differ."
        guide += " Only the best are shown." * (len(compared.colours) > most)
        self.note(guide * enough, styled(*legend) if enough else "")
        self.chart.draw(
            self._paint if enough else None,
            "A trend needs two runs of your own with the same agent, model and dataset.",
        )

    def _paint(self, canvas: Canvas) -> None:
        canvas.axis("x", -0.2, len(self._runs) - 0.8, list(enumerate(self._runs)))
        means = (y for own in self._series.values() for y in own.values())
        scale(canvas, "y", means, self.compared.comparison.unit)
        for joined in (True, False):
            for symbol, (name, own) in zip(cycle(_SYMBOLS), self._series.items()):
                places, colour = list(map(self._runs.index, own)), self.compared.colours[name]
                canvas.points(
                    places, list(own.values()), "braille" if joined else symbol, colour, joined=joined
                )


def _history(store: Store, compared: ComparisonState, most: int) -> tuple[list[str], Series]:
    """Leaves out the sample and picked cases. Contenders are matched across runs by agent and model."""
    datasets, standings = {run.dataset for run in compared.runs}, compared.comparison.contenders
    whole = [run for run in store.runs.all() if run.dataset in datasets and not run.experiment.case_ids]
    runs = {run.id: run for run in whole[:_MOST_RUNS]}
    series: Series = {}
    points = trend(store, list(runs), score=compared.comparison.score) if runs else []
    for point in points:
        who = next(each for each in runs[point.run].contenders if each.label == point.contender)
        alike = [each for each in standings if (each.agent, each.model) == (who.agent, who.model)]
        alike = [each for each in alike if each.label == who.label] or alike * (len(alike) == 1)
        if alike:
            series.setdefault(alike[0].contender, {}).setdefault(point.run, point.value)
    best = [name for name in compared.comparison.ranking if name in series][:most]
    series = {name: own for name, own in series.items() if name in best}
    shown = {run for own in series.values() for run in own}
    return list(dict.fromkeys(point.run for point in points if point.run in shown)), series
