"""Whether the judge can be trusted: its scores against ratings, other judges and success."""

import random

from textual.app import ComposeResult

from bakeoff.console.tui.compare.state import ComparisonState
from bakeoff.console.tui.compare.tab import Tab
from bakeoff.console.tui.keys import key, keys
from bakeoff.console.tui.styling import BAD, FAINT, GOOD, MUTED, TOOL
from bakeoff.console.tui.trial.page import RatingPage, TrialPage
from bakeoff.console.tui.widgets.chart import Canvas, Chart
from bakeoff.console.tui.widgets.table import Column, Index, Table
from bakeoff.core.errors import UserError
from bakeoff.core.score import score_words
from bakeoff.core.trial import COUNTED
from bakeoff.engine.analysis.agreement import agreement
from bakeoff.engine.analysis.agreement.records import RATINGS, Disagreement, Figure, Match, Prediction
from bakeoff.engine.analysis.agreement.tables import interval_plot, with_interval
from bakeoff.engine.store.filters import Filter

_MOST_DISAGREEMENTS = 200
_HOW = "Press a to rate trials yourself. For a second judge, press S on the Runs screen."


class Agreement(Tab):
    heading = "Judge"
    BINDINGS = keys(
        key(
            "d", "disagreements", "disagreements", "Switch between the figures and the largest disagreements"
        ),
        key("a", "rate", "rate", "Rate these trials, in random order and without seeing their scores"),
    )

    def applies(self, compared: ComparisonState) -> bool:
        return compared.judged

    def compose(self) -> ComposeResult:
        self.table, self.gaps, self.chart = Table[Figure](), Index[Disagreement](), Chart()
        self.table.add_class("brief")
        self.table.styles.max_height = "35%"
        self.gaps.display = False
        yield from (self.table, self.gaps, self.notes, self.chart)

    async def fill(self, compared: ComparisonState) -> None:
        found = await self.page.app_state.ask(
            lambda store: agreement(store, compared.question.runs, most=_MOST_DISAGREEMENTS)
        )
        figures = [*found.spearman, *found.kappa, *(each for each in found.auc if each.value is not None)]
        self.table.show(
            figures,
            [
                Column("Score", lambda row: score_words(row.score)),
                Column(
                    "Against", lambda row: row.other or "no judge" if isinstance(row, Match) else "success"
                ),
                Column("n", lambda row: f"{row.n:,}", right=True),
                Column("95%", lambda row: f"{_statistic(row)} {with_interval(row)}", right=True),
                Column("", lambda row: (interval_plot(row), TOOL), spare=2),
                Column("Judge", lambda row: (row.judge, MUTED), grow=True, spare=1),
            ],
        )
        self.gaps.show(
            found.disagreements,
            [
                Column("Case", lambda row: row.case, most=24),
                Column("Contender", lambda row: compared.name(row.contender), most=16),
                Column("Score", lambda row: score_words(row.score)),
                Column("1–5", lambda row: (f"{row.value:.2g} vs {row.other_value:.2g}", "bold"), right=True),
                Column(
                    "By", lambda row: (f"{row.judge or 'no judge'} vs {row.other}", MUTED), most=50, spare=1
                ),
                Column("Reason", lambda row: (row.reason, FAINT), grow=True, spare=2),
            ],
        )
        self.gaps.when_empty("No two scores of a trial differ by a point or more.")
        self._show()

    def _show(self) -> None:
        listing, figure = self.gaps.display, self.table.current
        self.table.display = self.chart.display = not listing
        (self.gaps if listing else self.table).focus()
        if listing:
            self.note("The largest disagreements. Enter opens the trial.")
        elif isinstance(figure, Match):
            self.note(
                f"Trials by level: {figure.judge or 'the score'} up, {figure.other or 'the score'} across."
            )
            self.chart.draw(
                self._paint_levels if figure.table else None, "It has no levels from 1 to 5 to plot."
            )
        elif figure:
            checked = any(isinstance(each, Match) for each in self.table.rows)
            by = f" By {figure.judge}." if figure.judge else ""
            self.note(
                f"Successes (up) and failures (across) at or above each value.{by}", _HOW * (not checked)
            )
            self.chart.draw(self._paint_curve)
        else:
            self.note(f"There is nothing to check a score against yet. {_HOW}")
            self.chart.draw(None)

    def on_table_moved(self) -> None:
        self._show()

    def _paint_levels(self, canvas: Canvas) -> None:
        for axis, margin in (("y", 0), ("x", 0.5)):
            canvas.axis(axis, 1 - margin, 5 + margin, [(level, str(level)) for level in range(1, 6)])
        canvas.points(range(1, 6), range(1, 6), "·", FAINT)
        table = self.table.current.table if isinstance(self.table.current, Match) else None
        for up, counts in enumerate(table or (), 1):
            for across, count in enumerate(counts, 1):
                if count:
                    canvas.label(across, up, f"{count:,}", BAD if abs(up - across) > 1 else GOOD, "center")

    def _paint_curve(self, canvas: Canvas) -> None:
        for axis in "yx":
            canvas.axis(axis, 0, 1, [(0, "0%"), (0.5, "50%"), (1, "100%")])
        canvas.points([0, 1], [0, 1], "braille", FAINT, joined=True)
        if isinstance(figure := self.table.current, Prediction):
            across, up = zip(*figure.curve, strict=True)
            canvas.points(across, up, "braille", TOOL, joined=True)

    def on_table_chosen(self) -> None:
        if self.gaps.display and self.gaps.current:
            trials = [each.trial for each in self.gaps.rows]
            self.app.push_screen(TrialPage(trials, self.gaps.cursor, "disagreements"))

    def action_disagreements(self) -> None:
        self.gaps.display = not self.gaps.display
        self._show()

    def action_rate(self) -> None:
        trials = list(
            self.page.app_state.store.trials.ids(Filter(runs=self.compared.question.runs, statuses=COUNTED))
        )
        if not trials:
            raise UserError("No trial has finished yet.")
        # Shuffled, so that a rater who stops early has rated a random sample. The order is the same each time.
        random.Random(0).shuffle(trials)
        figure = self.table.current
        self.app.push_screen(RatingPage(trials, name=figure.score if figure and figure.judge else None))


def _statistic(figure: Figure) -> str:
    return "AUC" if not isinstance(figure, Match) else "ρ" if figure.other == RATINGS else "κ"
