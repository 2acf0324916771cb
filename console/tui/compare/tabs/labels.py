"""The score by label: bars for one label, a grid for two."""

from textual.app import ComposeResult

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import ReportTab
from bakeoff.console.tui.dialogs import ChooseMany
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.widgets.chart import Canvas, Chart, scale
from bakeoff.console.tui.widgets.document import Document
from bakeoff.core.errors import UserError
from bakeoff.engine.analysis.comparison import compare
from bakeoff.engine.analysis.comparison.records import Breakdown
from bakeoff.engine.analysis.comparison.tables import breakdown_tables

_NO_LABELS = "These cases have no labels. Further columns of a dataset become labels."


class Labels(ReportTab):
    heading = "Labels"
    BINDINGS = keys(
        key("b", "by", "by label", "Choose one label to break the score down by, or two for a grid")
    )
    _breakdown: Breakdown | None = None

    def compose(self) -> ComposeResult:
        self.chart, self.document = Chart(), Document()
        self.document.when_empty(_NO_LABELS)
        yield self.chart
        yield self.document

    async def fill(self, compared: ComparisonState) -> None:
        asked, labels = compared.question, compared.comparison.labels
        by = [label for label in asked.by if label in labels] or labels[:1]
        self.chart.draw(None)  # the old bars may be of other contenders
        self._breakdown = found = None
        if by:
            found = await self.page.app_state.ask(
                lambda store: compare(
                    store, asked.runs, score=asked.score, contenders=asked.contenders, by=by
                )
            )
            self._breakdown = found.breakdown
        self.show(breakdown_tables(found, found.breakdown) if found and found.breakdown else [])
        bars = len(self._breakdown.groups) * (len(compared.colours) + 1) if self._breakdown else 0
        self.chart.display = len(by) == 1 and 0 < bars * 2 <= self.page.size.width - 10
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
        if not (labels := self.compared.comparison.labels):
            raise UserError(_NO_LABELS)
        options = [(label, label, "") for label in labels]
        marked = self._breakdown.by if self._breakdown else ()
        self.app.push_screen(
            ChooseMany(
                "One label, or two for a grid", options, marked, lambda by: self.page.ask(by=tuple(by[-2:]))
            )
        )
